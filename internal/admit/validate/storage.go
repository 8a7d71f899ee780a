package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Claim checks a new claim. The name may be empty.
func Claim(claim *corev1.PersistentVolumeClaim) field.ErrorList {
	var c checker
	c.metadata(claim, dnsSubdomain)
	c.claimSpec(root("spec"), &claim.Spec)
	return c.errs
}

func (c *checker) claimSpec(p *path, spec *corev1.PersistentVolumeClaimSpec) {
	if len(spec.AccessModes) == 0 {
		c.required(p.child("accessModes"), "at least 1 access mode is required")
	}
	c.labelSelector(p.child("selector"), spec.Selector)
	c.accessModes(p.child("accessModes"), spec.AccessModes)
	storage := p.child("resources").key("storage")
	if size, set := spec.Resources.Requests[corev1.ResourceStorage]; !set {
		c.required(storage, "")
	} else if c.countable(storage, corev1.ResourceStorage, size) && size.Sign() <= 0 {
		c.invalid(storage, size.String(), notPositive)
	}
	c.optionalText(p.child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), dnsSubdomain)
	c.volumeMode(p.child("volumeMode"), spec.VolumeMode)
}

func (c *checker) accessModes(p *path, modes []corev1.PersistentVolumeAccessMode) {
	others := false
	for _, mode := range modes {
		if oneOf(c, p, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod) {
			others = others || mode != corev1.ReadWriteOncePod
		}
	}
	if others && slices.Contains(modes, corev1.ReadWriteOncePod) {
		c.forbidden(p, "may not use ReadWriteOncePod with other access modes")
	}
}

func (c *checker) volumeMode(p *path, mode *corev1.PersistentVolumeMode) {
	if mode != nil {
		oneOf(c, p, *mode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	}
}
