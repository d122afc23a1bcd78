import type { Api } from "../api/client";

export const FORWARDED = "http://localhost:8081";

/** The command that brings a run's web UI to `FORWARDED`, if its address is a pod's. */
export function portForward({ flink_url, application_id }: Api["Run"]): string | null {
  // Only what Kubernetes allows in a name, since this is pasted into a shell.
  const found = /^([-a-z0-9]+)\/([-.a-z0-9]+)(@|$)/.exec(application_id ?? "");
  if (!found || !flink_url?.startsWith("kubernetes://")) return null;
  return `kubectl --namespace ${found[1]} port-forward deployment/${found[2]} 8081`;
}
