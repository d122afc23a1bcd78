import { Autocomplete, Fieldset, SimpleGrid, Stack, TextInput } from "@mantine/core";
import type { UseFormReturnType } from "@mantine/form";

import type { Api } from "../api/client";
import { traitsOf } from "../api/traits";
import { t } from "../i18n";
import { RowsInput } from "../ui/fields";
import { newJobKey, type Values } from "./clusterValues";

export function S3Fields({ form, was }: { form: UseFormReturnType<Values>; was?: Api["Cluster"] }) {
  const field = form.getInputProps;
  const { s3, kubernetes } = form.values;
  const { dedicated, pods } = traitsOf(form.values);
  const stored = [was?.s3?.key, ...(was?.s3?.job_keys ?? [])].map((key) => key?.access_key);
  // The Server keeps a secret key only for the endpoint and the access key that it was given for.
  const secret = (accessKey: string, placeholder?: string) => {
    const kept = stored.includes(accessKey) && s3.endpoint === (was?.s3?.endpoint ?? "");
    return {
      type: "password",
      autoComplete: "new-password",
      placeholder: kept ? t("Unchanged") : placeholder,
      required: Boolean(accessKey) && !kept,
    };
  };
  return (
    <Fieldset legend="S3">
      <Stack gap="sm">
        <SimpleGrid cols={2} verticalSpacing="sm">
          <TextInput label={t("Endpoint")} placeholder={t("Amazon's")} {...field("s3.endpoint")} />
          <TextInput label={t("Region")} placeholder={t("The default")} {...field("s3.region")} />
          <TextInput
            label={t("Sloth's access key")}
            placeholder={t("The identity of its host")}
            autoComplete="off"
            {...field("s3.accessKey")}
          />
          <TextInput label={t("Sloth's secret key")} {...secret(s3.accessKey)} {...field("s3.secretKey")} />
        </SimpleGrid>
        {(dedicated || s3.jobKeys.length > 0) && (
          <RowsInput
            label={t("Keys for jobs")}
            description={t(
              "A job's code can read its key, so let each reach only its own folder, under users/ in the state folder.",
            )}
            count={s3.jobKeys.length}
            onAdd={() => form.insertListItem("s3.jobKeys", newJobKey())}
            onRemove={(at) => form.removeListItem("s3.jobKeys", at)}
          >
            {(at, cell) => (
              <>
                <Autocomplete
                  {...cell(pods ? t("Namespace") : t("Hadoop user"))}
                  required={pods}
                  data={
                    pods ? [...new Set(kubernetes.namespaces.map(({ name }) => name))].filter(Boolean) : []
                  }
                  {...field(`s3.jobKeys.${at}.user`)}
                />
                <TextInput
                  {...cell(t("Access key"))}
                  required
                  autoComplete="off"
                  {...field(`s3.jobKeys.${at}.access_key`)}
                />
                <TextInput
                  {...cell(t("Secret key"))}
                  {...secret(s3.jobKeys[at]?.access_key ?? "", t("Secret key"))}
                  {...field(`s3.jobKeys.${at}.secret_key`)}
                />
              </>
            )}
          </RowsInput>
        )}
      </Stack>
    </Fieldset>
  );
}
