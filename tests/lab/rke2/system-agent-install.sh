#!/bin/sh
# A stand-in for the script behind Rancher's registration command, and for the agent that it installs.
set -eu
etcd=false control=false worker=false server='' token='' name='' address='' labels='' taints=''

while [ $# -gt 0 ]; do
	case $1 in
	--etcd) etcd=true ;;
	--controlplane) control=true ;;
	--worker) worker=true ;;
	--server) server=$2 && shift ;;
	--token) token=$2 && shift ;;
	--ca-checksum) shift ;;
	--node-name) name=$2 && shift ;;
	--internal-address) address=$2 && shift ;;
	--label) labels=$labels,$2 && shift ;;
	--taints) taints=$taints,$2 && shift ;;
	*) echo "[FATAL]  Unknown argument passed in ($1)" >&2 && exit 1 ;;
	esac
	shift
done
if $etcd || $control; then
	unit=rke2-server
elif $worker; then
	unit=rke2-agent
else
	echo '[FATAL]  You must select at least one role.' >&2 && exit 1
fi

config=$(curl --insecure -fsS -H "Authorization: Bearer $token" -H "X-Cattle-Role-Etcd: $etcd" \
	-H "X-Cattle-Role-Control-Plane: $control" -H "X-Cattle-Role-Worker: $worker" \
	-H "X-Cattle-Node-Name: ${name:-$(hostname)}" -H "X-Cattle-Internal-Address: $address" \
	-H "X-Cattle-Labels: $labels," -H "X-Cattle-Taints: $taints," "$server/v3/connect/agent")
mkdir -p /etc/rancher/rke2/config.yaml.d
(umask 077 && echo "$config" >/etc/rancher/rke2/config.yaml.d/50-rancher.yaml)
mkdir -p /etc/systemd/system
printf '[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/rancher-system-agent.service
systemctl enable --now --no-block rancher-system-agent "$unit"
