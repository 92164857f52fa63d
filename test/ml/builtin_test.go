//go:build ml

package ml

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

func TestARunSurvivesOnTheBuiltInBackends(t *testing.T) {
	useIngress(t)
	usePostgreSQL(t)
	useMinIO(t)
	useMLflow(t)
	harness.NewStore(t)
	r := newRig(t)
	r.install("mlFlow: {enabled: true, " + oneProcess + "}, postgreSQL: {enabled: true}, minIO: {enabled: true}")
	r.skerry("status", "mlcluster/research", "--watch")

	r.step("A client logs a run, through the published address and login.")
	c := r.mlflowClient()
	c.logRun()
	c.expectRuns(1)
	stranger := c
	stranger.password = "wrong"
	if answer, err := stranger.ask("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0", ""); !strings.HasPrefix(answer, "401") {
		t.Errorf("a wrong password gets %s %v", answer, err)
	}
	answer, err := c.ask("POST", "/api/2.0/mlflow-artifacts/mpu/create/1", `{"path": "large", "num_parts": 1}`)
	if must.Succeed(t, err); !strings.Contains(answer, "not supported") {
		t.Errorf("MLflow must presign no URL of the store, and answers %s", answer)
	}

	r.step("Its node is replaced.")
	old := r.tenant.WaitNodes(t, 1)[0]
	r.Patch(r.cluster, "spec: {nodeGroups: {general: {ephemeralStorage: 30Gi}}}")
	harness.Eventually(t, "another node", func() error {
		if vms := r.VMs(); len(vms) != 1 || vms[0].Name == old.Name {
			return fmt.Errorf("the cluster is at: %s", r.Status(r.cluster).Message)
		}
		return nil
	})
	c.expectRuns(1)

	r.step("The cluster hibernates, and wakes.")
	r.Patch(r.cluster, "spec: {hibernation: {enabled: true}}")
	harness.Eventually(t, "the cluster to sleep", func() error {
		if status := r.Status(r.cluster); status.Phase != v1alpha1.ClusterHibernated {
			return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
	r.Patch(r.cluster, "spec: {hibernation: {enabled: false}}")
	c.expectRuns(1)

	r.step("A restore brings back the run that its backup had, and no later one.")
	r.WaitReady(r.cluster)
	backup := r.skerry("backup", "research")
	c.logRun()
	c.expectRuns(2)
	r.skerry("restore", "research", "--backup", backup, "--yes")
	c.expectRuns(1)
	r.WaitReady(r.stack)
	r.step("The stack is Ready again.")
}
