import { expect, test } from "vitest";

import { portForward } from "./portForward";

const flink_url = "kubernetes://k8s/ads/orders-7d9c6b5f4-x7k2p";

test.each(["ads/orders", "ads/orders@1a2b3c4d"])("%s is reached through its Deployment", (application_id) => {
  expect(portForward({ flink_url, application_id })).toBe(
    "kubectl --namespace ads port-forward deployment/orders 8081",
  );
});

test("a run with a web address, or with none yet, has no command", () => {
  expect(portForward({ flink_url: "http://jm:8081", application_id: "application_1_2" })).toBeNull();
  expect(portForward({ flink_url: null, application_id: "ads/orders" })).toBeNull();
});
