const REQUESTS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** Fires at the first Ctrl-C or request to end. A second Ctrl-C or SIGTERM ends the process at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  const heard = () => {
    process.off("SIGINT", heard).off("SIGTERM", heard);
    stop.abort();
  };
  for (const name of REQUESTS) process.on(name, heard);
  return stop.signal;
}
