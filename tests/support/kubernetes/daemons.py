"""How each of the node's daemons is configured. Every timeout of Kubernetes keeps its default."""

import json
import os

from tests.support.kubernetes.layout import (
    API_PORT,
    BRIDGE,
    NODE_IP,
    PAUSE_IMAGE,
    POD_RANGE,
    SERVICE_RANGE,
)

_ETCD = "http://127.0.0.1:2379"


def configure_daemons(state):
    """Writes their configuration files, and gives the command of each, by its name."""
    # The daemons act as the administrator. Tests of RBAC use service accounts.
    kubeconfig = f"--kubeconfig={state.kubeconfig}"
    controller = [kubeconfig, "--leader-elect=false", "--secure-port=0"]
    arguments = {
        "etcd": [
            "--data-dir=/var/lib/etcd",
            f"--listen-client-urls={_ETCD}",
            f"--advertise-client-urls={_ETCD}",
            "--listen-peer-urls=http://127.0.0.1:2380",
        ],
        "kube-apiserver": _api_server(state),
        "kube-controller-manager": [
            *controller,
            f"--root-ca-file={state.config / 'ca.crt'}",
            f"--service-account-private-key-file={state.config / 'tokens.key'}",
            "--flex-volume-plugin-dir=/var/lib/volume-plugins",
        ],
        "kube-scheduler": controller,
        "containerd": [f"--config={_containerd_config(state)}"],
        "kubelet": [kubeconfig, f"--config={_kubelet_config(state)}", f"--node-ip={NODE_IP}"],
        "kube-proxy": [
            kubeconfig,
            f"--cluster-cidr={POD_RANGE}",
            # The size of the connection table is a setting of the whole machine.
            "--conntrack-max-per-core=0",
            "--oom-score-adj=0",
        ],
        "coredns": [f"-conf={_coredns_config(state)}"],
    }
    return {name: [name, *rest] for name, rest in arguments.items()}


def _api_server(state):
    config = state.config
    return [
        f"--etcd-servers={_ETCD}",
        f"--bind-address={NODE_IP}",
        f"--advertise-address={NODE_IP}",
        f"--secure-port={API_PORT}",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        "--authorization-mode=RBAC",
        f"--client-ca-file={config / 'ca.crt'}",
        f"--tls-cert-file={config / 'server.crt'}",
        f"--tls-private-key-file={config / 'server.key'}",
        f"--kubelet-client-certificate={config / 'admin.crt'}",
        f"--kubelet-client-key={config / 'admin.key'}",
        f"--kubelet-certificate-authority={config / 'ca.crt'}",
        "--kubelet-preferred-address-types=InternalIP",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        f"--service-account-key-file={config / 'tokens.key'}",
        f"--service-account-signing-key-file={config / 'tokens.key'}",
        # This etcd is too old for these. With the first, all looks healthy but Flink's watches fail.
        "--feature-gates=WatchList=false,SizeBasedListCostEstimate=false",
    ]


def _containerd_config(state):
    bridge = {
        "type": "bridge",
        "bridge": BRIDGE,
        "isDefaultGateway": True,
        "hairpinMode": True,  # A JobManager reaches itself through its Service.
        "ipam": {"type": "host-local", "subnet": POD_RANGE, "gateway": NODE_IP},
    }
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}
    _write(state, "pods.conflist", json.dumps(network))
    text = f"""
        version = 2
        # It would make a folder in the machine's /opt.
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [grpc]
        address = "{state.containerd_socket}"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE_IMAGE}"
        # Root may lack the capability to lower a score, and pods would then stay in ContainerCreating.
        restrict_oom_score_adj = true
        # A profile would be loaded into the machine's kernel.
        disable_apparmor = true
        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{os.environ["CNI_PATH"]}"
        conf_dir = "{state.config}"
    """
    return _write(state, "containerd.toml", text)


def _kubelet_config(state):
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{state.containerd_socket}",
        "authentication": {"x509": {"clientCAFile": str(state.config / "ca.crt")}},
        "tlsCertFile": str(state.config / "server.crt"),
        "tlsPrivateKeyFile": str(state.config / "server.key"),
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [NODE_IP],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "volumePluginDir": "/var/lib/volume-plugins",
        # An image that is collected cannot be pulled again, and the disk is not the cluster's alone.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "100Mi"},
    }
    return _write(state, "kubelet.yaml", json.dumps(config))


def _coredns_config(state):
    text = f"""
        cluster.local in-addr.arpa {{
            bind {NODE_IP}
            kubernetes cluster.local in-addr.arpa {{
                kubeconfig {state.kubeconfig} test
                pods insecure
            }}
        }}
        . {{
            bind {NODE_IP}
            template ANY ANY {{
                rcode NXDOMAIN
            }}
        }}
    """
    return _write(state, "Corefile", text)


def _write(state, name, text):
    (state.config / name).write_text(text)
    return state.config / name
