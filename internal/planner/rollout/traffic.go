package rollout

// Serving says, by Instance ID, whether the cluster's load balancers should send
// traffic to each instance. One that is left out stays as it is.
func Serving(s Snapshot) map[string]bool {
	serving := map[string]bool{}
	for _, m := range s.Machines {
		switch id := m.Instance.ID; {
		case id == "":
		case m.restarted(), m.JoinedAs == "" && m.Node == nil:
			serving[id] = false
		case !s.Reachable:
			// Nodes go on serving through an outage of their API.
		case m.Node != nil && m.Node.Ready:
			serving[id] = true
		default:
			// If no Node is Ready, they have more likely lost their API than their network.
			serving[id] = m.Proven && !s.AnyNodeReady
		}
	}
	return serving
}
