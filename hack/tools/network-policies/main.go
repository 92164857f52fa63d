// Network-policies runs the controller of kube-network-policies outside a pod,
// which that project's own command cannot do. It gives a verdict on each packet
// in a netfilter queue, by the NetworkPolicies of the cluster in KUBECONFIG.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kube-network-policies/pkg/networkpolicy"
)

func main() {
	queue := flag.Int("nfqueue-id", 100, "The netfilter queue to read.")
	flag.Parse()
	// With NRI disabled, the controller panics at an address that is no pod's. This
	// makes its NRI plugin give up instead, before it dials this machine's runtime.
	if err := os.Setenv("NRI_PLUGIN_SOCKET", "none"); err != nil {
		log.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	client := kubernetes.NewForConfigOrDie(config)
	shared := informers.NewSharedInformerFactory(client, 0)
	core := shared.Core().V1()
	// No pod runs on this node, so the controller's own rules queue no packet.
	controller, err := networkpolicy.NewController(client, shared.Networking().V1().NetworkPolicies(), core.Namespaces(), core.Pods(),
		nil, nil, nil, nil, networkpolicy.Config{QueueID: *queue, NodeName: "none"})
	if err != nil {
		log.Fatal(err)
	}
	shared.Start(nil)
	log.Fatal(controller.Run(context.Background()))
}
