#!/bin/sh
# A stand-in for RKE2's script: ends the units and every pod. Data stays, and so does an enabled unit.
set -u
[ "$(id -u)" = 0 ] || { echo 'rke2-killall.sh: must be run as root' >&2 && exit 1; }
/usr/local/bin/systemctl stop rke2-server
/usr/local/bin/systemctl stop rke2-agent
for pod in etcd kube-apiserver kube-proxy; do
	rm -f /var/lib/rancher/rke2/agent/pod-manifests/$pod.yaml
done

kill_tree() (
	for pid; do
		# shellcheck disable=SC2046 # a list of process IDs
		kill_tree $(ps -o pid= --ppid "$pid")
		kill -KILL "$pid" 2>/dev/null
	done
)

# shellcheck disable=SC2046
kill_tree $(cat /run/rke2/*.pid 2>/dev/null) $(ps -e -o pid=,comm= | awk '$2 ~ /^containerd-shim/ { print $1 }')
rm -f /run/rke2/*.pid
findmnt --noheadings --list --output TARGET | grep -E '^/(run/(k3s|netns)|var/lib/kubelet/pods)/' | sort -r |
	xargs -r umount --lazy
ip link delete cni0 2>/dev/null
iptables-save | grep -v KUBE- | iptables-restore
exit 0 # the real script reports no failure of its steps
