export { deliverMail, inboxMiddleware } from "./inbox.js";
