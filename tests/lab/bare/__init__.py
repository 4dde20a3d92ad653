"""The bare profile: etcd and an API server, without hosts or controllers."""
