/** Every change goes through here: a refusal is shown beside what was typed, and a success reads the page again. */

import { Button, CopyButton, Group, Stack, Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import { notifications } from "@mantine/notifications";
import { useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactNode, useRef } from "react";

import { hasStatus } from "../api/client";
import { readAgain } from "../api/queries";
import { t } from "../i18n";
import { Code } from "./layout";
import { Notice } from "./states";

const DIALOG = "dialog";

export function openDialog(title: string, children: ReactNode, size: string | number = 520): void {
  modals.open({ modalId: DIALOG, title, children, size, closeOnClickOutside: false });
}

export function closeDialog(): void {
  modals.closeAll();
}

export function tell(message: string): void {
  notifications.show({ message, color: "green" });
}

export function complain(message: string): void {
  notifications.show({ message, color: "red", autoClose: 15_000 });
}

/** For a change that needs no dialog. */
export function attempt(change: () => Promise<unknown>): Promise<void> {
  return change().then(readAgain, (error: Error) => complain(error.message));
}

interface FormProps<T> {
  label: string;
  submit: () => Promise<T>;
  form?: { validate: () => { hasErrors: boolean } | Promise<{ hasErrors: boolean }> };
  danger?: boolean;
  disabled?: boolean;
  /** Words to confirm it with, or what to do once the dialog has closed. */
  done?: string | ((result: T) => void);
  children?: ReactNode;
}

export function Form<T>({ label, submit, form, danger, disabled, done, children }: FormProps<T>) {
  // The user may have closed the dialog, and opened another, while the answer was on its way.
  const shown = useRef<HTMLFormElement>(null);
  const change = useMutation({
    mutationFn: submit,
    onError(error) {
      if (!shown.current) complain(error.message);
      // The list behind the dialog then shows the other person's change.
      if (hasStatus(error, 412)) readAgain();
    },
    onSuccess(result) {
      if (shown.current) closeDialog();
      if (typeof done === "string") tell(done);
      else done?.(result);
      readAgain();
    },
  });
  return (
    <form
      ref={shown}
      onSubmit={async (event) => {
        event.preventDefault();
        if (!change.isPending && !(await form?.validate())?.hasErrors) change.mutate();
      }}
    >
      <Stack gap="sm">
        {children}
        {change.error && <Notice tone="bad">{change.error.message}</Notice>}
        <Group justify="flex-end" gap="xs" mt="xs">
          <Button variant="default" onClick={closeDialog}>
            {change.isPending ? t("Close") : t("Cancel")}
          </Button>
          <Button
            type="submit"
            disabled={disabled}
            color={danger ? "red" : undefined}
            loading={change.isPending}
          >
            {label}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

/** For a change that cannot be undone. `loss` says what goes. */
export function confirm(
  question: string,
  loss: string,
  label: string,
  change: () => Promise<unknown>,
  done?: () => void,
): void {
  openDialog(
    question,
    <Form label={label} submit={change} done={done} danger>
      <Text size="sm">{loss}</Text>
    </Form>,
  );
}

export function deletion(name: string, loss: string, change: () => Promise<unknown>, done?: () => void) {
  return {
    label: t("Delete"),
    danger: true,
    run: () => confirm(t("Delete {name}?", { name }), loss, t("Delete"), change, done),
  };
}

export function AddButton({
  label,
  size,
  children,
}: {
  label: string;
  size?: string | number;
  children: ReactNode;
}) {
  return (
    <Button size="xs" leftSection={<Plus size={14} />} onClick={() => openDialog(label, children, size)}>
      {label}
    </Button>
  );
}

/** Ends a dialog. A page that is served without TLS has no clipboard, so one click selects the text. */
export function ToCopy({ text }: { text: string }) {
  return (
    <>
      <Code>
        <span className="line" style={{ userSelect: "all" }}>
          {text}
        </span>
      </Code>
      <Group justify="flex-end" gap="xs">
        {navigator.clipboard && (
          <CopyButton value={text}>
            {({ copied, copy }) => (
              <Button variant="default" onClick={copy}>
                {copied ? t("Copied") : t("Copy")}
              </Button>
            )}
          </CopyButton>
        )}
        <Button onClick={closeDialog}>{t("Done")}</Button>
      </Group>
    </>
  );
}

export function showOnce(title: string, secret: string): void {
  openDialog(
    title,
    <Stack gap="sm">
      <Notice tone="warn">{t("Copy it now. It cannot be shown again.")}</Notice>
      <ToCopy text={secret} />
    </Stack>,
  );
}
