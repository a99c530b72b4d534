package v1alpha3

// Fields are the declared settings behind a hash.
type Fields struct {
	// Settings is that hash.
	Settings string `json:"settings"`
	// List has the fields that are set, other than versions.
	// +optional
	// +listType=atomic
	List []Field `json:"list,omitempty"`
}

// Field is one setting.
type Field struct {
	// Name is the field's path.
	Name string `json:"name"`
	// Value is absent for a file, for a long value, and for one that may hold a secret.
	// +optional
	Value string `json:"value,omitempty"`
	// Digest stands in for a value that is absent. A Secret's is salted.
	// +optional
	Digest string `json:"digest,omitempty"`
}
