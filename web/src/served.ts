/** The log that this page is showing, for code outside components. The shell sets it before anything draws. */
export const served = {
  /** Sent with each request, so that the server refuses it once another log has been opened. */
  id: null as string | null,
  live: false,
  simulated: false,
  measure: "shares",
  timezone: "UTC",
  models: [] as string[],
};
