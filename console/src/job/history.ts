/** Reading a job, and its past with the newest first. */

import { api, type Job, named } from "../api/client";
import { useAnswer, usePaged } from "../api/queries";

export function about({ project, name }: Job) {
  return { key: ["job", project, name], path: { project, name } };
}

/** A job that has not has no state to plan for. */
export const hasRun = (job: Job) => Boolean(job.run ?? job.restore_point);

export function useRuns(job: Job, limit?: number) {
  const { key, path } = about(job);
  return usePaged(
    [...key, "runs"],
    (query) => api.GET("/projects/{project}/jobs/{name}/runs", { params: { path, query } }),
    { limit },
  );
}

export function useVersions(job: Job, limit?: number) {
  const { key, path } = about(job);
  return usePaged(
    [...key, "versions"],
    (query) => api.GET("/projects/{project}/jobs/{name}/versions", { params: { path, query } }),
    { limit },
  );
}

export function useSnapshots(job: Job, limit?: number) {
  const { key, path } = about(job);
  return usePaged(
    [...key, "snapshots"],
    (query) => api.GET("/projects/{project}/jobs/{name}/snapshots", { params: { path, query } }),
    { limit },
  );
}

export const useJob = (project: string, name: string, enabled = true) =>
  useAnswer(["job", project, name], () => api.GET("/projects/{project}/jobs/{name}", named(project, name)), {
    enabled,
    everyS: 15,
  });
