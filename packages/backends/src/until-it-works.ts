/** Does `work` at the first call, and gives later calls the same promise. After a failure, the next call tries again. */
export function untilItWorks<T>(work: () => Promise<T>): () => Promise<T> {
  let attempt: Promise<T> | undefined;
  return () => {
    attempt ??= work().catch((error) => {
      attempt = undefined;
      throw error;
    });
    return attempt;
  };
}
