package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stowage/internal/object"
)

// Object checks the metadata of v.
func Object(v, _ object.Value) field.ErrorList {
	var c checker
	c.metadata(v, dnsSubdomain)
	return c.errs
}
