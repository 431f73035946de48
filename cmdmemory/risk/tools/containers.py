"""Containers, clusters and infrastructure.

Whatever prints a whole definition (`inspect`, `config`, `-o yaml`, describing a pod) prints its environment
too, and so is left out, as are flags that choose another server or identity.
"""

from cmdmemory.risk.usage import NAMES, Usage


def _for_each(programs: str, subcommands: str) -> str:
    return ",".join(f"{name} {rest}" for name in programs.split(",") for rest in subcommands.split(","))


_ENGINES = "docker, podman"
_COMPOSE = "docker compose, docker-compose, podman compose"
_LISTING = "-a -q -s -l -n= -f= --all --quiet --size --latest --last= --filter= --format=.* --digests"
_LOGS = "-t -f -n= --tail= --since= --until= --timestamps --follow --no-color"
_SCOPE = "-n= -A -l= --namespace= --all-namespaces --selector="
_PLAIN_KINDS = r"(?:nodes?|no|namespaces?|ns|services?|svc|ingress(?:es)?|ing|pvc?|hpa|endpoints|events?)"

USAGES = [
    Usage(
        _for_each(
            _ENGINES,
            """ps, container ls, container list, volume ls, volume list, network ls, network list, context ls,
            context show, system df, buildx ls, info, version""",
        ),
        f"{_LISTING} -v",
    ),
    Usage(_for_each(_ENGINES, "images, image ls, image list"), _LISTING, r"[\w./:-]*"),
    Usage(_for_each(_ENGINES, "port, diff, stats"), "-a --all --no-stream --format=.*", NAMES),
    Usage(_for_each(_ENGINES, "top"), operands=r"[\w.-]+"),
    Usage(_for_each(_ENGINES, "logs, container logs"), _LOGS, NAMES),
    Usage(_for_each(_COMPOSE, "logs"), _LOGS, NAMES),
    Usage(
        _for_each(_COMPOSE, "ps, ls, images, top, port, version"),
        "-a -q --all --quiet --services --short --status= --filter= --format=.*",
        NAMES,
    ),
    Usage(
        _for_each(_COMPOSE, "config"),
        "-q --quiet --services --volumes",
        needs="-q --quiet --services --volumes",
    ),
    Usage(
        "kubectl get",
        f"""{_SCOPE} -o=wide|name --output=wide|name -w --watch --show-labels --no-headers --sort-by=
        --field-selector=""",
        r"(?:\w[\w.,/-]*(?: |$))+",
    ),
    Usage("kubectl describe", _SCOPE, rf"{_PLAIN_KINDS}(?:[ /][\w.-]+)?"),
    Usage("kubectl logs", f"{_SCOPE} -c= -f -p --container= --tail= --since= --previous --timestamps", NAMES),
    Usage(
        "kubectl top, kubectl events, kubectl explain", f"{_SCOPE} --containers --sort-by= --recursive", NAMES
    ),
    Usage("kubectl rollout status, kubectl auth can-i", f"{_SCOPE} --list --timeout=", NAMES),
    Usage(
        """kubectl config current-context, kubectl config get-contexts, kubectl config get-clusters,
        kubectl cluster-info, kubectl api-resources, kubectl api-versions, kubectl version""",
        "--client --short -o= --output= --namespaced",
    ),
    Usage(
        "helm list, helm ls, helm repo list, helm version",
        "-n= -A -a -q --namespace= --all-namespaces --short",
    ),
    Usage("helm history, helm search repo", "-n= --namespace= --max= --versions", NAMES),
    Usage("kind get clusters, kind get nodes, minikube status, minikube profile list, vagrant box list"),
    Usage(_for_each("terraform, tofu", "workspace list, workspace show, state list, providers")),
    Usage(_for_each("terraform, tofu", "fmt"), "-check -diff -recursive -no-color", NAMES, needs="-check"),
    Usage(
        "aws sts get-caller-identity, gcloud config get-value project, gcloud projects list, az account show"
    ),
]
