package sharing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// site has two hosts with four GPUs of model a each. Teams A and B are guaranteed half.
func site(changes ...func(*Snapshot)) Snapshot {
	policy := Model{Guarantees: map[string]int{"A": 4, "B": 4}, Notice: notice, MinRuntime: minRuntime, LoanTerm: loanTerm}
	s := Snapshot{Now: start, Models: map[string]Model{"a": policy, "b": policy}, Hosts: []Host{
		{Name: "h1", GPUs: GPUs{"a": 4}, Labels: map[string]string{"rack": "1"}},
		{Name: "h2", GPUs: GPUs{"a": 4}},
	}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func guaranteed(guarantees map[string]int) func(*Snapshot) {
	return func(s *Snapshot) {
		policy := s.Models["a"]
		policy.Guarantees = guarantees
		s.Models["a"] = policy
	}
}

// wants adds a pool, whose team is the first letter of its key.
func wants(key string, nodes, gpus int, changes ...func(*Pool)) func(*Snapshot) {
	return func(s *Snapshot) {
		l := Pool{Key: key, Team: key[:1], GPUs: GPUs{"a": gpus}, Nodes: nodes, Since: start}
		for _, change := range changes {
			change(&l)
		}
		s.Pools = append(s.Pools, l)
	}
}

// holds adds a pool with a machine on each of the hosts, named <key><n>. The
// last has run for ten minutes, and each before it for one more.
func holds(key string, gpus int, hosts string, changes ...func(*Pool)) func(*Snapshot) {
	return func(s *Snapshot) {
		on := strings.Fields(hosts)
		wants(key, len(on), gpus, changes...)(s)
		for i, host := range on {
			s.Machines = append(s.Machines, Machine{
				Key: fmt.Sprint(key, i+1), Team: key[:1], Pool: key, GPUs: s.Pools[len(s.Pools)-1].GPUs, Host: host,
				Started: start.Add(-time.Duration(9+len(on)-i) * time.Minute),
			})
		}
	}
}

// with changes the machines whose keys start with any of the prefixes.
func with(prefixes string, change func(*Machine)) func(*Snapshot) {
	return func(s *Snapshot) {
		for i := range s.Machines {
			if slices.ContainsFunc(strings.Fields(prefixes), func(p string) bool { return strings.HasPrefix(s.Machines[i].Key, p) }) {
				change(&s.Machines[i])
			}
		}
	}
}

func ranFor(d time.Duration) func(*Machine) { return func(m *Machine) { m.Started = start.Add(-d) } }
func waited(d time.Duration) func(*Pool)    { return func(l *Pool) { l.Since = start.Add(-d) } }
func asGang(nodes int) func(*Pool)          { return func(l *Pool) { l.Gangs = []Gang{{"g", nodes}} } }
func never(l *Pool)                         { l.NeverBorrows = true }
func idle(m *Machine)                       { m.Unused, m.Spare = true, start }
func gone(m *Machine)                       { m.Refusal, m.Pool = Unschedulable, "" }
func unschedulable(m *Machine)              { m.Refusal, m.Host = Unschedulable, "" }

func reserved(team string, count int, in time.Duration) func(*Snapshot) {
	return func(s *Snapshot) {
		s.Reservations = append(s.Reservations, Reservation{"r", team, "a", count, start.Add(in), start.Add(in + time.Hour)})
	}
}

func capped(team string, limit Limit) func(*Snapshot) {
	limit.Reason = "capped"
	return func(s *Snapshot) { s.Limits = map[string][]Limit{team: {limit}} }
}

// summary is +pool for a grant, -machine for a reclaim, ~machine for a release,
// and pool#position for a wait.
func summary(plan Plan) string {
	var words []string
	for _, g := range plan.Grants {
		words = append(words, "+"+g.Pool)
	}
	for _, r := range plan.Reclaims {
		words = append(words, "-"+r.Machine)
	}
	for _, key := range plan.Releases {
		words = append(words, "~"+key)
	}
	for key, w := range plan.Waits {
		words = append(words, fmt.Sprint(key, "#", w.Position))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestDecide(t *testing.T) {
	const all = "h1 h1 h1 h1 h2 h2 h2 h2"
	unguaranteed := guaranteed(nil)
	onlyZ := onlyGuarantee("Z")
	for name, c := range map[string]struct {
		s    Snapshot
		want string
		wake time.Duration
	}{
		"idle GPUs are lent":                  {s: site(wants("A", 6, 1)), want: "+A +A +A +A +A +A"},
		"in equal shares":                     {s: site(onlyZ, wants("A", 4, 2), wants("B", 8, 1)), want: "+A +A +B +B +B +B A#1 B#2"},
		"an owner takes just what it needs":   {s: site(holds("A", 1, all), wants("B", 2, 1)), want: "-A7 -A8 B#1"},
		"and nothing beyond its guarantee":    {s: site(holds("A", 1, all), wants("B", 8, 1)), want: "-A5 -A6 -A7 -A8 B#1"},
		"without guarantees nothing is taken": {s: site(unguaranteed, holds("A", 1, all), with("A", ranFor(99*time.Hour)), wants("B", 1, 1, waited(99*time.Hour))), want: "B#1"},
		"models count apart": {
			s: site(func(s *Snapshot) { s.Hosts[1].GPUs = GPUs{"b": 4} }, guaranteed(map[string]int{"B": 4}),
				holds("A", 1, "h1 h1 h1 h1"), holds("Ab", 4, "h2", func(l *Pool) { l.GPUs = GPUs{"b": 4} }), wants("B", 1, 1, func(l *Pool) { l.GPUs = GPUs{"b": 1} })),
			want: "B#1",
		},
		"an idle node is asked to go":      {s: site(holds("A", 1, all), with("A2", idle), wants("B", 1, 1)), want: "B#1 ~A2"},
		"also for a borrower":              {s: site(holds("A", 4, "h1"), holds("B", 4, "h2"), with("A", idle), wants("C", 1, 1)), want: "C#1 ~A1"},
		"but not while nobody waits":       {s: site(holds("A", 1, all), with("A", idle))},
		"one that stays is then reclaimed": {s: site(holds("A", 1, all), with("A2", idle), wants("B", 1, 1, waited(notice))), want: "-A2 B#1"},
		"an unused node goes before work":  {s: site(holds("A", 1, all), with("A3", func(m *Machine) { m.Unused, m.Started = true, start }), wants("B", 1, 1)), want: "-A3 B#1"},
		"then the least work":              {s: site(holds("A", 1, all), with("A1", func(m *Machine) { m.BusySince = start }), wants("B", 1, 1)), want: "-A1 B#1"},
		"a gang's work counts whole":       {s: site(holds("A", 1, all), with("A7 A8", func(m *Machine) { m.Job = "j" }), wants("B", 1, 1)), want: "-A6 B#1"},
		"a low priority goes first":        {s: site(holds("Ahigh", 4, "h1"), holds("Alow", 4, "h2", func(l *Pool) { l.Priority = -1 }), with("Alow", ranFor(time.Hour)), wants("B", 1, 1)), want: "-Alow1 B#1"},
		"and is served last":               {s: site(holds("B", 4, "h1"), wants("Ahigh", 1, 4), wants("Alow", 1, 4, waited(time.Minute), func(l *Pool) { l.Priority = -1 })), want: "+Ahigh Alow#1"},
		"priority does not move the loss to another team": {
			s:    site(onlyZ, holds("A", 1, "h1 h1 h1 h1 h2", func(l *Pool) { l.Priority = 99 }), holds("B", 1, "h2 h2 h2"), wants("Z", 1, 1)),
			want: "-A5 Z#1",
		},
		"minRuntime is waited for, and free GPUs are kept meanwhile": {
			s:    site(holds("A", 1, "h1 h1 h1 h1 h2 h2 h2"), with("A", ranFor(time.Minute)), wants("B", 2, 1, asGang(2)), wants("C", 1, 1)),
			want: "B#1 C#2", wake: notice,
		},
		"a large node clears one host":            {s: site(onlyZ, holds("A", 1, "h1 h2 h1 h2 h1"), wants("Z", 1, 4)), want: "-A2 -A4 Z#1"},
		"one that it may use":                     {s: site(onlyZ, holds("A", 1, "h1 h2 h1 h2 h1"), wants("Z", 1, 4, func(l *Pool) { l.Selector = map[string]string{"rack": "1"} })), want: "-A1 -A3 -A5 Z#1"},
		"or none is touched":                      {s: site(guaranteed(map[string]int{"B": 4, "C": 2}), holds("A", 3, "h1 h2"), holds("C", 1, "h1 h2"), wants("B", 1, 4)), want: "B#1"},
		"nor for a node whose memory no host has": {s: site(holds("A", 1, all), wants("B", 1, 1, func(l *Pool) { l.Memory = 1 })), want: "B#1"},
		"other VMs are counted and never touched": {s: site(holds("A", 1, all), with("A", func(m *Machine) { m.Pool = "" }), wants("B", 1, 1)), want: "A#2 B#1"},
		"the victim does not get the GPU back": {
			s:    site(holds("A", 1, all, waited(time.Hour), func(l *Pool) { l.LastReclaim = start }), with("A8", gone), wants("B", 1, 1)),
			want: "+B A#1",
		},
		"nor is a second one taken while the first drains": {
			s:    site(holds("A", 1, all), with("A8", func(m *Machine) { m.Leaving, m.Doomed, m.FreedFor = true, true, "B" }), wants("B", 1, 1)),
			want: "A#2 B#1",
		},
		"a group that never borrows stays within":   {s: site(wants("A", 6, 1, never)), want: "+A +A +A +A A#0"},
		"and is not reclaimed":                      {s: site(holds("Anever", 4, "h1", never), holds("A", 4, "h2"), with("A1", ranFor(time.Hour)), wants("B", 1, 1)), want: "-A1 B#1"},
		"but cannot keep a loan by saying so":       {s: site(holds("A", 1, all, never), wants("B", 1, 1)), want: "-A8 B#1"},
		"a cap binds an owner, and spares others":   {s: site(holds("A", 1, all), capped("B", Limit{Model: "a", Max: 1}), wants("B", 3, 1)), want: "-A8 B#1"},
		"a cap across models":                       {s: site(holds("Ab", 2, "h1", func(l *Pool) { l.GPUs = GPUs{"b": 2} }), capped("A", Limit{Max: 3}), wants("A", 3, 1)), want: "+A A#0"},
		"a queued VM over a lowered cap is removed": {s: site(unguaranteed, holds("A", 1, "h1 h1 h1"), with("A3", unschedulable), capped("A", Limit{Model: "a", Max: 2})), want: "-A3"},
		"so is one that would take a freed GPU":     {s: site(holds("A", 1, all+" h1"), with("A9", unschedulable), wants("B", 1, 1)), want: "-A8 -A9 A#0 B#1"},
		"an owner's queued VM keeps its claim":      {s: site(holds("A", 1, all), holds("B", 1, "h1"), with("B", unschedulable)), want: "-A8 B#1"},
		"two gangs go one after the other":          {s: site(unguaranteed, wants("A", 6, 1, asGang(6)), wants("B", 6, 1, asGang(6), waited(time.Second))), want: "+B +B +B +B +B +B A#1"},
		"a gang over two pools is one":              {s: site(unguaranteed, wants("A", 5, 1, asGang(5)), wants("Abig", 1, 4, asGang(1))), want: "A#1 Abig#2"},
		"a rollout takes only free GPUs":            {s: site(holds("A", 1, "h1 h1 h1 h1 h2 h2 h2"), holds("B", 1, "h2", func(l *Pool) { l.Surge = 1 })), want: "B#1"},
		"a model that no host offers queues there":  {s: site(unguaranteed, func(s *Snapshot) { s.Hosts = nil }, wants("A", 1, 1)), want: "+A"},
		"borrowers leave a young loan alone":        {s: site(onlyZ, holds("A", 1, all), wants("B", 8, 1)), want: "B#1"},
		"and even out old ones":                     {s: site(onlyZ, holds("A", 1, all), with("A", ranFor(loanTerm)), wants("B", 8, 1)), want: "-A1 -A2 -A3 -A4 B#1"},
		"a tie stands":                              {s: site(onlyZ, holds("A", 4, "h1"), holds("B", 4, "h2"), with("A B", ranFor(loanTerm)), wants("C", 1, 4)), want: "C#1"},
		"until a team has starved for a term":       {s: site(onlyZ, holds("A", 4, "h1"), holds("B", 4, "h2"), with("A", ranFor(loanTerm)), wants("C", 1, 4, waited(loanTerm))), want: "-A1 C#1"},
		"reserved GPUs are lent until then":         {s: site(unguaranteed, reserved("B", 4, time.Hour), wants("A", 2, 4)), want: "+A +A", wake: time.Hour - minRuntime - notice - Drain},
		"but not so late that they would be taken":  {s: site(unguaranteed, reserved("B", 4, minRuntime), wants("A", 2, 4)), want: "+A A#1"},
		"they are reclaimed no sooner than need be": {s: site(unguaranteed, reserved("B", 1, notice+Drain+time.Second), holds("A", 1, all)), wake: time.Second},
		"and in time, on a host that fits the team": {s: site(unguaranteed, reserved("B", 4, notice+Drain), wants("B", 0, 4), holds("A", 1, "h1 h2 h1 h2 h1")), want: "-A2 -A4"},
		"the team gets them":                        {s: site(unguaranteed, reserved("B", 4, 0), holds("A", 4, "h1"), wants("B", 1, 4), wants("C", 1, 1, waited(time.Hour))), want: "+B C#1"},
		"and others again after the end":            {s: site(unguaranteed, reserved("B", 4, -time.Hour), wants("A", 2, 4)), want: "+A +A"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := Decide(c.s)
			if got := summary(plan); got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, plan.Waits)
			}
			if got := plan.Wake.Sub(start); c.wake != 0 && got != c.wake {
				t.Errorf("the next plan is due in %s, want %s", got, c.wake)
			}
		})
	}
}

func TestAFreedGPUGoesToTheOwnerThatItWasFreedFor(t *testing.T) {
	halves := guaranteed(map[string]int{"B": 4, "C": 4})
	first := Decide(site(halves, holds("A", 1, "h1 h1 h1 h1 h2 h2 h2 h2"), wants("B", 1, 1)))
	s := site(halves, holds("A", 1, "h1 h1 h1 h1 h2 h2 h2"), wants("B", 1, 1), wants("C", 1, 1, waited(time.Hour)))
	s.Waits = first.Waits
	if got := summary(Decide(s)); got != "+B -A7 C#1" {
		t.Errorf("got %q", got)
	}
}

func TestAReservationThatCannotBeFreedSaysSo(t *testing.T) {
	if plan := Decide(site(holds("A", 1, "h1 h1 h1 h1 h2"), reserved("C", 6, 0))); plan.Shortfalls["r"] != 2 || summary(plan) != "-A5" {
		t.Errorf("got %q, short of %v", summary(plan), plan.Shortfalls)
	}
}

func TestAGrantKeepsOffHostsThatAreHeldForOthers(t *testing.T) {
	plan := Decide(site(onlyGuarantee("Z"), holds("A", 1, "h1 h1 h2"), wants("Z", 1, 4), wants("C", 1, 1)))
	if len(plan.Grants) != 1 || plan.Grants[0].Host != "h1" || !plan.Grants[0].Steer || !slices.Equal(plan.Grants[0].Avoid, []string{"h2"}) {
		t.Errorf("got %+v", plan.Grants)
	}
}

func onlyGuarantee(team string) func(*Snapshot) { return guaranteed(map[string]int{team: 8}) }

// BenchmarkDecide plans 1,000 GPUs for 200 teams that all ask for twice their guarantee.
func BenchmarkDecide(b *testing.B) {
	for name, holders := range map[string]int{"all free": 0, "all lent to 10 teams": 10, "all held by their owners": 200} {
		guarantees := map[string]int{}
		s := site(guaranteed(guarantees))
		s.Hosts = nil
		for i := range 125 {
			s.Hosts = append(s.Hosts, Host{Name: fmt.Sprint("h", i), GPUs: GPUs{"a": 8}})
		}
		for i := range 200 {
			team := fmt.Sprint("t", i)
			guarantees[team] = 5
			s.Pools = append(s.Pools, Pool{Key: team, Team: team, GPUs: GPUs{"a": 1}, Nodes: 10, Since: start},
				Pool{Key: team + "/large", Team: team, GPUs: GPUs{"a": 4}, Nodes: i % 2, Since: start.Add(-time.Duration(i) * time.Second)})
		}
		for i := range min(holders, 1) * 1000 {
			team := fmt.Sprint("t", i%holders)
			s.Machines = append(s.Machines, Machine{Key: fmt.Sprint(i), Team: team, Pool: team, GPUs: GPUs{"a": 1}, Host: fmt.Sprint("h", i/8), Started: start.Add(-time.Hour)})
		}
		b.Run(name, func(b *testing.B) {
			var plan Plan
			for b.Loop() {
				plan = Decide(s)
			}
			b.ReportMetric(float64(len(plan.Grants)), "grants")
			b.ReportMetric(float64(len(plan.Reclaims)), "reclaims")
		})
	}
}
