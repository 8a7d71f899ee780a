package admit

import (
	"fmt"
	"path"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stowage/internal/object"
)

// Refusal is the API server's "no", less the object's name, so that one serves
// all the replicas of a template.
type Refusal struct {
	subject string // a kind if the object is invalid, a resource if it is forbidden
	verdict string
	reason  string
}

// For returns the server's text for the object of that name.
func (r *Refusal) For(name string) string {
	return fmt.Sprintf("%s %q is %s: %s", r.subject, name, r.verdict, r.reason)
}

const (
	podsResource   = "pods"
	claimsResource = "persistentvolumeclaims"
)

func forbidden(resource, format string, args ...any) *Refusal {
	return &Refusal{resource, "forbidden", fmt.Sprintf(format, args...)}
}

// invalid returns nil if there are no errors.
func invalid(kind string, errs field.ErrorList) *Refusal {
	if len(errs) == 0 {
		return nil
	}
	return &Refusal{kind, "invalid", errs.ToAggregate().Error()}
}

// kindOf goes by the Go type, since items of typed lists carry no kind.
func kindOf(v object.Value) schema.GroupKind {
	t := reflect.TypeOf(v).Elem()
	group := path.Base(path.Dir(t.PkgPath()))
	switch group {
	case "core":
		group = ""
	case "apps", "autoscaling", "batch", "policy":
	default:
		group += ".k8s.io"
	}
	return schema.GroupKind{Group: group, Kind: t.Name()}
}

// resourceOf gives a name such as "deployments.apps".
func resourceOf(v object.Value) string {
	plural, _ := meta.UnsafeGuessKindToResource(kindOf(v).WithVersion(""))
	return plural.GroupResource().String()
}
