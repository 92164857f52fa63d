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

// decide returns the book as it stands once owner has asked for exactly keys.
func (b Book) decide(held owners, owner string, keys []string) (owners, Verdict) {
	next := owners{}
	maps.Copy(next, held)
	maps.DeleteFunc(next, func(_, holder string) bool { return holder == owner })

	var verdict Verdict
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if rival := b.rival(held, owner, key); rival != "" {
			verdict.Conflicts = append(verdict.Conflicts, Conflict{Key: key, Held: rival, Owner: held[rival]})
			continue
		}
		next[key] = owner
		verdict.Granted = append(verdict.Granted, key)
	}
	for key, holder := range held {
		if holder == owner && next[key] != owner {
			verdict.Released = append(verdict.Released, key)
		}
	}
	slices.Sort(verdict.Released)
	verdict.Recorded = maps.Equal(held, next)
	return next, verdict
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
