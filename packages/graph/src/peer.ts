import { InvalidOptionError } from "./errors.js";

/** Waits for the import of an optional peer, and says how to install one that is absent. */
export function optionalPeer<Module>(name: string, loading: Promise<Module>): Promise<Module> {
  return loading.catch((cause) => {
    if (Object(cause).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new InvalidOptionError(`This feature needs the package ${name}. Run: npm install ${name}`, { cause });
  });
}
