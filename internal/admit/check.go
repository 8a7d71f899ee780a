package admit

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"stowage/internal/admit/validate"
	"stowage/internal/object"
)

// Check returns the API server's refusal to create v (old is nil) or to apply it
// over old, which is of the same kind. Of a new pod it checks only the metadata;
// Pod does the rest. Quota is left to Charge.
func (s *Server) Check(v, old object.Value) error {
	if refusal := s.check(v, old); refusal != nil {
		return errors.New(refusal.For(v.GetName()))
	}
	return nil
}

func (s *Server) check(v, old object.Value) *Refusal {
	if limits, ok := v.(*corev1.LimitRange); ok {
		v = withLimitDefaults(limits)
	}
	if refusal := invalid(kindOf(v).String(), validate.Object(v, old)); refusal != nil {
		return refusal
	}
	if class, ok := v.(*schedulingv1.PriorityClass); ok {
		return s.checkGlobalDefault(class)
	}
	return nil
}
