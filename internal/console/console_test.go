package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/test/browser"
	"github.com/skerry-dev/skerry/test/must"
)

func TestTheConsoleOnARealAPIServer(t *testing.T) {
	r := newRig(t)
	ours := r.cluster("vision", "detection")
	r.cluster("speech", "dictation")
	deletion := url.Values{"confirm": {"detection"}, "uid": {string(ours.GetUID())}}
	survives := func(t *testing.T) { must.Succeed(t, r.admin.Get(t.Context(), client.ObjectKeyFromObject(ours), ours)) }

	t.Run("a link lets one browser in, and other sites nobody", func(t *testing.T) {
		server, link := r.local()
		first, second := r.visitor(t), r.visitor(t)
		first.expect(server.URL, nil, 401, "Open the link")
		first.expect(server.URL+"/login?token=guess", nil, 401, "Open the link")
		first.expect(link, nil, 200, "dictation")
		second.expect(link, nil, 401, "Each link works once")

		form := server.URL + "/clusters/vision/detection/delete"
		second.expect(form, deletion, 401, "not signed in")
		first.expect(server.URL, nil, 421, "answers only at", func(r *http.Request) { r.Host = "rebound.example.com" })
		for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"} {
			first.expect(form, deletion, 403, "cross-origin", func(r *http.Request) { r.Header.Set(header, value) })
		}
		first.expect(form, url.Values{"confirm": {"detection"}, "uid": {"an earlier one"}}, 422, "another cluster has taken this name")
		first.expect(server.URL+"/edit", url.Values{"manifest": {strings.Repeat("x", 9<<20)}}, 400, "too large")
		survives(t)
	})

	t.Run("bad input gets a remedy", func(t *testing.T) {
		server, link := r.local()
		v := r.visitor(t)
		v.expect(link, nil, 200, "")
		v.expect(server.URL+"/clusters/vision/none", nil, 404, "There is nothing here")
		v.expect(server.URL+"/clusters/vision/detection/nodes/none", nil, 404, "There is nothing here")
		v.expect(server.URL+"/usage?from=yesterday", nil, 400, "write a date such as")
		v.expect(server.URL+"/usage.csv?from=0001-01-01", nil, 400, "choose a shorter period")
		const head = "apiVersion: skerry.dev/v1alpha1\nkind: KubernetesCluster\n"
		for manifest, words := range map[string]string{
			"":      "holds 0 objects",
			"a: [b": "the manifest",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: vision}}":               "neither a cluster nor an ML stack",
			head + "metadata: {name: a}\nspec: {}":                                                    "name the team",
			head + "metadata: {name: detection, namespace: vision}\nspec: {}":                         "choose another name",
			head + "metadata: {name: a, namespace: nowhere}\nspec: {}":                                "not found",
			head + "metadata: {name: a, namespace: vision}\nspec: {nodegroups: {}}":                   "write nodeGroups",
			head + "metadata: {name: a, namespace: vision}\nspec: {nodeGroups: {g: {gpus: [7, []]}}}": "must be of type object",
		} {
			v.expect(server.URL+"/review", url.Values{"manifest": {manifest}}, 422, words)
		}
	})

	t.Run("a cluster that sleeps on its schedule says how to wake it", func(t *testing.T) {
		server, link := r.local()
		v := r.visitor(t)
		v.expect(link, nil, 200, "")
		r.report(r.cluster("speech", "nightly"), "Hibernated", "")
		if page := v.expect(server.URL+"/clusters/speech/nightly", nil, 200, "It sleeps on its schedule"); strings.Contains(page, "Connect</a>") {
			t.Error("it offers to connect")
		}
	})

	t.Run("a deleted cluster comes back from its backup, and only once", func(t *testing.T) {
		server, link := r.local()
		v := r.visitor(t)
		v.expect(link, nil, 200, "")
		backup := r.create("{apiVersion: skerry.dev/v1alpha1, kind: ClusterBackup, metadata: {namespace: speech, name: last}, spec: {clusterRef: {name: gone}}}")
		page := server.URL + "/backups/speech/last/restore"
		v.expect(page, nil, 500, "is not Completed")
		must.Succeed(t, r.admin.Status().Patch(t.Context(), backup, client.RawPatch(client.Merge.Type(), []byte(`{"status": {"phase": "Completed",
			"cluster": {"kind": "KubernetesCluster", "version": "v1.34.3", "spec": {"host": "gone.example.com"}}}}`))))
		plan := v.expect(page, nil, 200, "It comes back with its keys")
		consent := url.Values{"manifest": {html.UnescapeString(regexp.MustCompile(`id="manifest" value="([^"]*)"`).FindStringSubmatch(plan)[1])}}
		v.expect(server.URL+"/apply", consent, 200, "Waiting for Crossplane")
		v.expect(server.URL+"/clusters/speech/gone/edit", nil, 200, "host: gone.example.com")
		v.expect(server.URL+"/apply", consent, 422, "gone exists")
	})

	t.Run("each login has its own rights and no others", func(t *testing.T) {
		server, member, stranger := r.hosted(), r.visitor(t), r.visitor(t)
		// The token then takes more than one cookie.
		r.next("member", append([]string{"vision"}, slices.Repeat([]string{strings.Repeat("g", 60)}, 60)...)...)
		must.Eventually(t, func() error { // The API server reads the provider's keys some seconds after its start.
			response, err := member.Get(server.URL)
			if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
				err = fmt.Errorf("the list gives %d", response.StatusCode)
			}
			return err
		})
		if list := member.expect(server.URL, nil, 200, "detection"); strings.Contains(list, "dictation") {
			t.Error("the list has another team's cluster")
		}
		member.expect(server.URL+"/clusters/speech/dictation", nil, 403, "You have no access")
		member.expect(server.URL+"/team", url.Values{"team": {"speech"}}, 403, "You may not read")
		member.expect(server.URL+"/fleet/rollout", url.Values{"paused": {"true"}}, 403, "for admins")

		r.next("stranger")
		stranger.expect(server.URL+"/login?next=//127.0.0.1:1/", nil, 200, "Choose your team")
		stranger.expect(server.URL+"/clusters/vision/detection/delete", deletion, 403, "You have no access")
		survives(t)

		r.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: speech, name: reader},
			rules: [{apiGroups: [skerry.dev], resources: [kubernetesclusters], verbs: [get, list]}]}`)
		r.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: speech, name: reader},
			roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: stranger@example.com}]}`)
		must.Eventually(t, func() error {
			response, err := stranger.PostForm(server.URL+"/team", url.Values{"team": {"speech"}})
			if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
				err = fmt.Errorf("choosing the team gives %d", response.StatusCode)
			}
			return err
		})
		if page := stranger.expect(server.URL+"/clusters/speech/dictation", nil, 200, "Part of this page cannot be read"); strings.Contains(page, "/delete") {
			t.Error("someone who may only read is offered deletion")
		}

		member.expect(server.URL+"/logout", url.Values{}, 200, "You have signed out")
		member.expect(server.URL+"/clusters/vision/detection/delete", deletion, 401, "Your session has ended")
		member.expect(server.URL+"/login/callback?code=a&state=b", nil, 401, "not started in this tab")
		member.expect(server.URL+"/team", url.Values{}, 401, "not signed in", func(r *http.Request) {
			r.AddCookie(&http.Cookie{Name: "skerry-session-0", Value: "not.a.token"})
		})
		r.provider.FastForward(-time.Hour)
		defer r.provider.FastForward(time.Hour)
		member.expect(server.URL, nil, 401, "expired")
	})

	t.Run("a browser signs in, sees changes as text, and is told when it is cut off", func(t *testing.T) {
		server := r.hosted()
		r.next("member", "vision")
		tab := browser.Open(t, server.URL+"/clusters/vision/detection")
		tab.See("body", "member@example.com", "detection", "Ready")
		const markup = `<img src=x onerror="document.title='run'"></main><b>`
		r.report(ours, "Refused", markup)
		tab.See("#trouble", markup, "What to do")
		tab.Inspect("cluster-refused")

		tab.Go("/new")
		tab.Fill("manifest", "spec: [")
		tab.See("#faults", "the manifest")
		tab.Until(`document.getElementById("name").matches(":disabled") && document.getElementById("name").value == "my-cluster"`)
		tab.Fill("manifest", "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {name: pasted, namespace: vision}, spec: {nodeGroups: {a: {}, b: {instanceType: u9.huge}}}}")
		tab.See("#group-1-size-faults", "u9.huge")
		tab.Press("Remove the group a")
		tab.Until(`document.getElementById("group-0-name").value == "b" && !document.getElementById("group-1-name")`)
		tab.Fill("group-0-size", "u1.large")
		tab.See("#verdict", "Valid")
		tab.Press("Review the plan")
		tab.See("#plan", "node group b")
		tab.Press("Edit")
		tab.Until(`document.getElementById("group-0-size")?.value == "u1.large"`)

		tab.Go("/")
		tab.Fill("filter", "det")
		r.report(ours, "Ready", "")
		r.cluster("vision", "added")
		tab.See(".tiles", "2 of 2 clusters")
		tab.Until(`document.activeElement.value == "det" && document.querySelector("tbody tr").hidden`)

		must.Succeed(t, server.Listener.Close())
		server.CloseClientConnections()
		tab.Until(`!document.getElementById("offline").hidden`)
		tab.Inspect("disconnected")
	})
}

// BenchmarkTheListOf200Clusters measures in Chromium, from the request or the write until the page has it.
func BenchmarkTheListOf200Clusters(b *testing.B) {
	r := newRig(b)
	for i := range 199 {
		r.cluster("vision", fmt.Sprint("cluster-", i))
	}
	changing := r.cluster("vision", "changing")
	server, link := r.local()
	tab := browser.Open(b, link)

	var appears, shows []time.Duration
	for b.Loop() {
		began := time.Now()
		tab.Go(server.URL)
		tab.Until(`document.querySelectorAll("tbody tr").length == 200 && performance.getEntriesByName("first-contentful-paint").length`)
		appears = append(appears, time.Since(began))
		// The second change meets the pause that follows the first.
		for _, phase := range []string{"Upgrading", "Ready"} {
			began = time.Now()
			r.report(changing, phase, "")
			tab.See("tbody tr", phase)
			shows = append(shows, time.Since(began))
		}
	}
	b.ReportMetric(slices.Max(appears).Seconds(), "s-to-appear-at-most")
	b.ReportMetric(slices.Max(shows).Seconds(), "s-to-show-a-change-at-most")
}
