package v1alpha1

// OIDC lets people sign in to a tenant's API through an identity provider.
type OIDC struct {
	// IssuerURL is the provider's https address.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://[^?#@ ]+$')",message="must be an https URL with no query, such as https://id.example.com"
	IssuerURL string `json:"issuerURL"`

	// ClientID is the audience that tokens must have.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ClientID string `json:"clientID"`

	// UsernameClaim is the claim that names the user.
	// +kubebuilder:default=sub
	// +kubebuilder:validation:MaxLength=253
	// +optional
	UsernameClaim string `json:"usernameClaim,omitempty"`

	// GroupsClaim is the claim that lists the user's groups.
	// +kubebuilder:default=groups
	// +kubebuilder:validation:MaxLength=253
	// +optional
	GroupsClaim string `json:"groupsClaim,omitempty"`

	// Groups binds the provider's groups to ClusterRoles in the tenant.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Groups []OIDCGroup `json:"groups,omitempty"`
}

// An OIDCGroup gives a group a role.
type OIDCGroup struct {
	// Name is the group as the provider names it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// ClusterRole is a role in the tenant, such as view, edit or cluster-admin.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ClusterRole string `json:"clusterRole"`
}
