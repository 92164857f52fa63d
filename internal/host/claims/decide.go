package claims

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// owners maps each held key to its owner.
type owners map[string]string

// A Verdict is the answer to a claim.
type Verdict struct {
	// Granted are the keys that the claimant may use, sorted.
	Granted []string
	// Conflicts are the keys that it may not.
	Conflicts []Conflict
	// Released are the keys that it holds and no longer asks for, sorted.
	Released []string
	// Recorded is true if the book already says so. Until it does, another
	// claimant can still take a granted key.
	Recorded bool
}

// A Conflict is a key that was refused because Owner holds the key Held.
type Conflict struct {
	Key, Held, Owner string
}

func (c Conflict) String() string {
	if c.Key == c.Held {
		return fmt.Sprintf("%s belongs to %s", c.Key, c.Owner)
	}
	return fmt.Sprintf("%s overlaps %s, which belongs to %s", c.Key, c.Held, c.Owner)
}

// decide answers an owner that asks for exactly keys.
func (b Book) decide(held owners, owner string, keys []string) Verdict {
	verdict := Verdict{Recorded: true}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if rival := b.rival(held, owner, key); rival != "" {
			verdict.Conflicts = append(verdict.Conflicts, Conflict{Key: key, Held: rival, Owner: held[rival]})
			continue
		}
		verdict.Granted, verdict.Recorded = append(verdict.Granted, key), verdict.Recorded && held[key] == owner
	}
	for key, holder := range held {
		if holder == owner && !slices.Contains(verdict.Granted, key) {
			verdict.Released, verdict.Recorded = append(verdict.Released, key), false
		}
	}
	slices.Sort(verdict.Released)
	return verdict
}

// after returns the book as it stands once a verdict is recorded.
func (held owners) after(owner string, verdict Verdict) owners {
	next := owners{}
	maps.Copy(next, held)
	for _, key := range verdict.Released {
		delete(next, key)
	}
	for _, key := range verdict.Granted {
		next[key] = owner
	}
	return next
}

// rival returns another owner's key that overlaps key, or "". Of several it
// picks the first in order, so that messages stay the same.
func (b Book) rival(held owners, owner, key string) string {
	var first string
	for other, holder := range held {
		if holder != owner && b.overlap(key, other) && (first == "" || other < first) {
			first = other
		}
	}
	return first
}

func hostsOverlap(a, b string) bool {
	labelA, domainA, _ := strings.Cut(a, ".")
	labelB, domainB, _ := strings.Cut(b, ".")
	return strings.EqualFold(domainA, domainB) && (labelA == "*" || labelB == "*" || strings.EqualFold(labelA, labelB))
}
