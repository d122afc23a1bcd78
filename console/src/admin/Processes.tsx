import { Button } from "@mantine/core";

import { api } from "../api/client";
import { t, word } from "../i18n";
import { useSystem } from "../overview/Parts";
import { confirm } from "../ui/dialogs";
import { Card, Mono } from "../ui/layout";
import { Rows } from "../ui/Rows";
import { Loaded, Notice } from "../ui/states";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";

const resume = () =>
  confirm(
    t("Resume?"),
    t(
      "Sloth starts and recovers jobs again, as its restored database has them. Follow the runbook first: a job that was stopped after the backup would run again.",
    ),
    t("Resume"),
    () => api.POST("/system/resume"),
  );

export function Processes() {
  return (
    <Loaded query={useSystem()}>
      {({ processes, observe_only }) => (
        <>
          {observe_only && (
            <Notice
              tone="warn"
              action={
                <Button size="compact-xs" variant="default" onClick={resume}>
                  {t("Resume")}
                </Button>
              }
            >
              {t("Sloth only observes, since its database was restored. An administrator can resume it.")}
            </Notice>
          )}
          <Card flush>
            <Rows
              rows={processes}
              columns={[
                {
                  title: t("Role"),
                  cell: ({ role, flink, project }) =>
                    [word(role), flink && `Flink ${flink}`, project].filter(Boolean).join(" · "),
                },
                {
                  title: t("Status"),
                  cell: ({ role, leader, ready }) =>
                    role === "admin" ? (
                      <Status tone={leader ? "ok" : "idle"}>{leader ? t("Leader") : t("Standby")}</Status>
                    ) : (
                      <Status of={ready === false ? "starting" : "running"} />
                    ),
                },
                { title: t("Host"), cell: ({ host, url }) => <Mono>{url ?? host}</Mono> },
                { title: "PID", cell: ({ pid }) => <Mono>{pid}</Mono> },
                { title: t("Started"), cell: (process) => <Time at={process.started_at} /> },
              ]}
            />
          </Card>
        </>
      )}
    </Loaded>
  );
}
