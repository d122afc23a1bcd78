import { Anchor, Stack, Text } from "@mantine/core";

import type { Api } from "../api/client";
import { t } from "../i18n";
import { openDialog, ToCopy } from "../ui/dialogs";
import { FORWARDED, portForward } from "./portForward";

function Forwarding({ command }: { command: string }) {
  return (
    <Stack gap="sm">
      <Text size="sm">
        {t("Flink's web UI is not open to the network. Run this command, and then open:")}{" "}
        <Anchor href={FORWARDED} target="_blank" rel="noreferrer" underline="always" inherit>
          {FORWARDED}
        </Anchor>
      </Text>
      <ToCopy text={command} />
    </Stack>
  );
}

export function FlinkLink({ run }: { run: Api["Run"] }) {
  const [label, url, command] = [t("Open in Flink"), run.flink_url, portForward(run)];
  if (run.ended_at) return null;
  if (command)
    return (
      <Anchor
        component="button"
        size="sm"
        onClick={() => openDialog(label, <Forwarding command={command} />, 820)}
      >
        {label}
      </Anchor>
    );
  return (
    url &&
    /^https?:\/\//.test(url) && (
      <Anchor href={url} target="_blank" rel="noreferrer" size="sm">
        {label}
      </Anchor>
    )
  );
}
