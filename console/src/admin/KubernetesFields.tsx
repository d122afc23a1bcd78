import { Checkbox, SimpleGrid, TagsInput, Textarea, TextInput } from "@mantine/core";
import type { UseFormReturnType } from "@mantine/form";

import { names, useProjects } from "../api/lists";
import { t } from "../i18n";
import { PairsInput, RowsInput } from "../ui/fields";
import { newNamespace, type Values } from "./clusterValues";

interface Props {
  form: UseFormReturnType<Values>;
}

const json = { autosize: true, maxRows: 14, spellCheck: false, classNames: { input: "mono" } };

export function KubernetesFields({ form }: Props) {
  const field = form.getInputProps;
  const projects = [...names(useProjects().data), "*"];
  const { namespaces, images } = form.values.kubernetes;
  return (
    <>
      <SimpleGrid cols={2} verticalSpacing="sm">
        <TextInput
          label={t("Path of the kubeconfig")}
          placeholder={t("Sloth's own service account")}
          {...field("kubernetes.kubeconfig")}
        />
        <TextInput label={t("Context")} placeholder={t("The current one")} {...field("kubernetes.context")} />
      </SimpleGrid>
      <RowsInput
        label={t("Namespaces")}
        description={t(
          "Projects in one namespace can reach each other's secrets and state. * stands for every other project.",
        )}
        count={namespaces.length}
        onAdd={() => form.insertListItem("kubernetes.namespaces", newNamespace())}
        onRemove={(at) => form.removeListItem("kubernetes.namespaces", at)}
      >
        {(at, cell) => (
          <>
            <TextInput {...cell(t("Namespace"))} required {...field(`kubernetes.namespaces.${at}.name`)} />
            <TagsInput
              {...cell(t("Projects"))}
              flex={1.5}
              data={projects}
              {...field(`kubernetes.namespaces.${at}.projects`)}
            />
            <TextInput
              {...cell(t("Service account"))}
              placeholder={`${t("Service account")}: flink`}
              {...field(`kubernetes.namespaces.${at}.service_account`)}
            />
          </>
        )}
      </RowsInput>
      <PairsInput
        label={t("Images")}
        description={t("A Flink version, such as 2.2, and its image. Any other uses Flink's official one.")}
        value={images}
        onChange={(changed) => form.setFieldValue("kubernetes.images", changed)}
      />
    </>
  );
}

export function StateVolume({ form }: Props) {
  return (
    <Textarea
      {...json}
      label={t("Volume of the state folder")}
      description={t(
        "A pod's volume in JSON, without its name. A claim holds only the folder users/NAMESPACE.",
      )}
      placeholder='{"persistentVolumeClaim": {"claimName": "flink-state"}}'
      {...form.getInputProps("kubernetes.stateVolume")}
    />
  );
}

export function PodFields({ form }: Props) {
  return (
    <>
      <Textarea
        {...json}
        minRows={3}
        label={t("Pod template")}
        description={t("A Pod in JSON that every pod is made from. Flink runs in flink-main-container.")}
        placeholder='{"spec": {"imagePullSecrets": [{"name": "registry"}]}}'
        {...form.getInputProps("kubernetes.podTemplate")}
      />
      <Checkbox
        label={t("Take a deleted Node as proof that its pods are dead")}
        description={t(
          "Only where nobody but the cloud's controller deletes Nodes. Otherwise a job can run twice.",
        )}
        {...form.getInputProps("kubernetes.deletedNodesAreOff", { type: "checkbox" })}
      />
    </>
  );
}
