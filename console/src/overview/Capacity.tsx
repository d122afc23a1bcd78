import { Group, Stack, Text } from "@mantine/core";

import { type Api, api, hasStatus } from "../api/client";
import { useClusters, useJobCounts, useProjects } from "../api/lists";
import { useAnswer } from "../api/queries";
import { traitsOf } from "../api/traits";
import { t, word } from "../i18n";
import { bytes, count, type Format } from "../i18n/format";
import { Card, Dim } from "../ui/layout";
import { Loaded } from "../ui/states";
import { Meter, Status } from "../ui/Status";

function Share({
  label,
  used,
  limit,
  format = count,
}: {
  label: string;
  used?: number;
  limit?: number | null;
  format?: Format;
}) {
  return (
    <div>
      <Group justify="space-between" wrap="nowrap" mb={2}>
        <Text size="xs" truncate>
          {label}
        </Text>
        <Text size="xs" c="dimmed" flex="none">
          {limit == null
            ? t("{used}, no limit", { used: format(used) })
            : t("{used} of {limit}", { used: format(used), limit: format(limit) })}
        </Text>
      </Group>
      {limit != null && <Meter ratio={limit ? (used ?? 0) / limit : 1} />}
    </div>
  );
}

export function Quota({ project: { quota, in_use } }: { project: Api["Project"] }) {
  return (
    <Stack gap={6}>
      <Share label={t("Live jobs")} used={in_use?.live_jobs} limit={quota?.live_jobs} />
      <Share label={t("Cores")} used={in_use?.vcores} limit={quota?.vcores} />
      <Share
        label={t("Memory")}
        used={in_use?.memory_mb}
        limit={quota?.memory_mb}
        format={(mb) => bytes(mb && mb * 2 ** 20)}
      />
    </Stack>
  );
}

function ClusterShares({ cluster, jobs }: { cluster: Api["Cluster"]; jobs?: number }) {
  const { name, kind } = cluster;
  const latest = useAnswer(
    ["cluster-metrics", name],
    () => api.GET("/clusters/{name}/metrics/latest", { params: { path: { name } } }),
    { everyS: 15 },
  );
  const figures = latest.data?.figures ?? {};
  const fullest = latest.data?.queues
    .filter((queue) => queue.leaf)
    .toSorted((a, b) => (b.figures.memory_ratio ?? 0) - (a.figures.memory_ratio ?? 0));
  return (
    <Stack gap={6}>
      <Group gap="xs">
        <Text size="sm" fw={560}>
          {name}
        </Text>
        <Dim>
          {word(kind)} · {t("{n} job|{n} jobs", { n: jobs ?? 0 })}
        </Dim>
        {latest.data?.fresh === false && <Status tone="warn">{t("Out of date")}</Status>}
        {cluster.recoveries_paused && <Status tone="warn">{t("Recoveries paused")}</Status>}
      </Group>
      {latest.error && (
        <Dim>{hasStatus(latest.error, 404) ? t("Not sampled yet") : latest.error.message}</Dim>
      )}
      {"slots" in figures && <Share label={t("Slots")} used={figures.slots_used} limit={figures.slots} />}
      {"memory_bytes" in figures && (
        <Share
          label={t("Memory")}
          used={figures.memory_allocated_bytes}
          limit={figures.memory_bytes}
          format={bytes}
        />
      )}
      {"vcores" in figures && (
        <Share label={t("Cores")} used={figures.vcores_allocated} limit={figures.vcores} />
      )}
      {fullest?.slice(0, 3).map((queue) => (
        <Share
          key={queue.name}
          label={t(traitsOf(cluster).pods ? "Namespace {name}" : "Queue {name}", { name: queue.name })}
          used={queue.figures.memory_allocated_bytes}
          limit={queue.figures.memory_limit_bytes}
          format={bytes}
        />
      ))}
    </Stack>
  );
}

export function Capacity({ project }: { project?: string }) {
  const jobs = useJobCounts().data?.clusters;
  const own = useProjects().data?.find(({ name }) => name === project);
  return (
    <Card title={t("Capacity")}>
      <Loaded query={useClusters()}>
        {(clusters) => (
          <Stack>
            {clusters.length === 0 && (
              <Dim>{t("No cluster is registered. An administrator can add one.")}</Dim>
            )}
            {clusters.map((cluster) => (
              <ClusterShares key={cluster.name} cluster={cluster} jobs={jobs?.[cluster.name]} />
            ))}
            {own && (
              <div>
                <Text size="sm" fw={560} mb={6}>
                  {t("Quota of {project}", { project: own.name })}
                </Text>
                <Quota project={own} />
              </div>
            )}
          </Stack>
        )}
      </Loaded>
    </Card>
  );
}
