import { Server } from "lucide-react";

import { type Api, api, ifUnchanged } from "../api/client";
import { names, useClusters } from "../api/lists";
import { traitsOf } from "../api/traits";
import { t, word } from "../i18n";
import { AddButton, attempt, confirm, deletion, openDialog } from "../ui/dialogs";
import { Card, Dim, Mono } from "../ui/layout";
import { type Choice, Rows } from "../ui/Rows";
import { Empty, Loaded } from "../ui/states";
import { Status } from "../ui/Status";
import { ClusterForm } from "./ClusterForm";
import { PoolForm, WarmClusters } from "./WarmPool";

function choicesFor(cluster: Api["Cluster"]): Choice[] {
  const { name } = cluster;
  const params = { path: { name } };
  return [
    {
      label: t("Edit"),
      run: () => openDialog(t("Edit {name}", { name }), <ClusterForm cluster={cluster} />, 680),
    },
    traitsOf(cluster).warm && {
      label: t("Warm pool"),
      run: () => openDialog(t("Warm pool"), <PoolForm cluster={cluster} />, 760),
    },
    cluster.recoveries_paused
      ? {
          label: t("Resume recoveries"),
          run: () => attempt(() => api.POST("/clusters/{name}/resume-recoveries", { params })),
        }
      : {
          label: t("Pause recoveries"),
          run: () => attempt(() => api.POST("/clusters/{name}/pause-recoveries", { params })),
        },
    {
      label: t("Declare a restart"),
      danger: true,
      run: () =>
        confirm(
          t("Has all of {name} been restarted?", { name }),
          t(
            "Sloth takes every run on it for dead, without proof, and recovers the jobs. A run that is still alive is then doubled.",
          ),
          t("Declare a restart"),
          () => api.POST("/clusters/{name}/declare-restart", { params }),
        ),
    },
    deletion(
      name,
      t("Sloth forgets its settings, unless it is in use. The cluster itself is not touched."),
      () => api.DELETE("/clusters/{name}", { params, ...ifUnchanged(cluster) }),
    ),
  ];
}

function Orphans({ clusters }: { clusters: Api["Cluster"][] }) {
  const strays = clusters.flatMap((cluster) =>
    cluster.strays.map((stray) => ({ ...stray, cluster: cluster.name })),
  );
  return (
    strays.length > 0 && (
      <Card
        title={t("Orphans")}
        about={t(
          "They carry this installation's mark, but its database does not know them. Sloth leaves them alone.",
        )}
        flush
      >
        <Rows
          rows={strays}
          byPlace
          columns={[
            { title: t("Name"), cell: (stray) => stray.name },
            { title: t("Cluster"), cell: (stray) => stray.cluster },
            {
              title: t("Application or Flink job id"),
              cell: (stray) => <Mono>{stray.application_id ?? stray.flink_job_id}</Mono>,
            },
          ]}
        />
      </Card>
    )
  );
}

export function Clusters() {
  const clusters = useClusters(5);
  return (
    <>
      <Card
        about={t(
          "Where jobs run: YARN or Kubernetes, with an application for each run, or a Flink session cluster.",
        )}
        actions={
          <AddButton label={t("Add a cluster")} size={680}>
            <ClusterForm />
          </AddButton>
        }
        flush
      >
        <Loaded query={clusters}>
          {(found) => (
            <Rows
              rows={found}
              empty={
                <Empty
                  icon={Server}
                  title={t("No clusters")}
                  text={t("No job can start until there is one.")}
                />
              }
              columns={[
                {
                  title: t("Name"),
                  cell: (cluster) => (
                    <>
                      {cluster.name}
                      <Dim>
                        {word(cluster.kind)} · Flink {cluster.flink}
                      </Dim>
                    </>
                  ),
                  width: 190,
                },
                {
                  title: t("Address"),
                  cell: ({ url, kubernetes }) => (
                    <>
                      <Mono>{url}</Mono>
                      {kubernetes && (
                        <Dim
                          lines={2}
                        >{`${t("Namespaces")}: ${names(kubernetes.namespaces).join(", ")}`}</Dim>
                      )}
                    </>
                  ),
                },
                {
                  title: t("State folder"),
                  cell: (cluster) => (
                    <>
                      <Mono>{cluster.state_dir}</Mono>
                      {cluster.s3?.endpoint && <Dim>{cluster.s3.endpoint}</Dim>}
                      {cluster.warning && <Dim>{cluster.warning}</Dim>}
                    </>
                  ),
                },
                {
                  title: t("Recoveries"),
                  cell: (cluster) => (
                    <Status tone={cluster.recoveries_paused ? "warn" : "ok"}>
                      {cluster.recoveries_paused ? t("Paused") : t("On")}
                    </Status>
                  ),
                },
                { name: (cluster) => cluster.name, menu: choicesFor },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <WarmClusters clusters={clusters.data ?? []} />
      <Orphans clusters={clusters.data ?? []} />
    </>
  );
}
