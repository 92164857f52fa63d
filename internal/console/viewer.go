package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/skerry-dev/skerry/internal/schema"
)

const (
	teamCookie = "skerry-team"
	// maxGuesses bounds the requests for a user with many groups.
	maxGuesses = 32
)

// A viewer is what the host says of the user. It chooses what to show; the host alone decides what is allowed.
type viewer struct {
	User string
	// Admin may read the clusters of every namespace, and has no Team.
	Admin bool
	// Team is the namespace that lists show, and Teams are those that the user is known to have.
	Team     string
	Teams    []string
	SignsOut bool
}

// identify guesses a user's namespaces, since Kubernetes has no call that lists them:
// the last that they chose, their kubeconfig's, and those named like their groups.
func (v *visit) identify() error {
	if v.User != "" {
		return nil
	}
	review := &authenticationv1.SelfSubjectReview{}
	if err := v.host.Create(v.Context(), review); err != nil {
		return err
	}
	if v.User, v.Admin = review.Status.UserInfo.Username, v.may("list", ""); v.Admin {
		return nil
	}
	guesses := []string{v.host.Namespace}
	if chosen, err := v.Cookie(teamCookie); err == nil {
		guesses = slices.Insert(guesses, 0, chosen.Value)
	}
	for _, group := range review.Status.UserInfo.Groups {
		if !strings.HasPrefix(group, "system:") {
			guesses = append(guesses, group[strings.LastIndexAny(group, ":/")+1:])
		}
	}
	for _, guess := range guesses[:min(len(guesses), maxGuesses)] {
		if !slices.Contains(v.Teams, guess) && v.hasTeam(guess) {
			v.Teams = append(v.Teams, guess)
		}
	}
	if len(v.Teams) > 0 {
		v.Team = v.Teams[0]
	}
	return nil
}

func (v *visit) hasTeam(namespace string) bool {
	return len(validation.IsDNS1123Label(namespace)) == 0 && v.may("list", namespace)
}

// may asks whether the user may do something to the clusters of a namespace.
func (v *visit) may(verb, namespace string) bool {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: schema.Group, Resource: "kubernetesclusters", Namespace: namespace},
	}}
	return v.host.Create(v.Context(), review) == nil && review.Status.Allowed
}

// teamless is true of someone for whom no list can be shown.
func (v viewer) teamless() bool { return !v.Admin && v.Team == "" }

func askForTeam() *page { return &page{template: "team", Title: "Choose your team"} }

func showTeams(*visit) (*page, error) { return askForTeam(), nil }

func chooseTeam(v *visit) (*page, error) {
	team := strings.TrimSpace(v.FormValue("team"))
	if !v.hasTeam(team) {
		p := askForTeam()
		p.status, p.Problem = http.StatusForbidden, fmt.Sprintf("You may not read the clusters of %.63q. Check the name, or ask an admin for the role skerry:team there.", team)
		return p, nil
	}
	return &page{redirect: "/", cookie: &http.Cookie{Name: teamCookie, Value: team, Path: "/", MaxAge: 365 * 24 * 3600, HttpOnly: true, SameSite: http.SameSiteLaxMode}}, nil
}
