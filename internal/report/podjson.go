package report

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"stowage/internal/result"
)

// appendPods is appendEach for pods, without reflection: they are nearly all of
// a large plan. A test holds it equal to the struct's tags.
func appendPods(dst []byte, pods []result.Pod) ([]byte, error) {
	var requests, limits resourcesCache
	for i := range pods {
		pod := &pods[i]
		if i > 0 {
			dst = append(dst, itemSeparator...)
		}
		dst = appendString(dst, `{"namespace":`, pod.Namespace)
		dst = appendString(dst, `,"name":`, pod.Name)
		dst = appendNonEmpty(dst, `,"owner":`, pod.Owner)
		dst = appendString(dst, `,"status":`, string(pod.Status))
		dst = appendNonEmpty(dst, `,"node":`, pod.Node)
		dst = appendNonEmpty(dst, `,"message":`, pod.Message)
		dst = appendNonEmpty(dst, `,"autoscaling":`, pod.Autoscaling)
		dst = strconv.AppendInt(append(dst, `,"priority":`...), int64(pod.Priority), 10)
		dst = appendNonEmpty(dst, `,"preemptionPolicy":`, string(pod.PreemptionPolicy))
		dst = appendNonEmpty(dst, `,"qosClass":`, string(pod.QOSClass))
		dst = requests.appendNonEmpty(dst, `,"requests":`, pod.Requests)
		dst = limits.appendNonEmpty(dst, `,"limits":`, pod.Limits)
		if len(pod.Victims) > 0 {
			prefix := `,"victims":[`
			for _, victim := range pod.Victims {
				dst = appendString(dst, prefix, victim)
				prefix = ","
			}
			dst = append(dst, ']')
		}
		if len(pod.Conclusion) > 0 {
			conclusion, err := json.Marshal(pod.Conclusion, jsontext.AllowInvalidUTF8(true))
			if err != nil {
				return nil, err
			}
			dst = append(append(dst, `,"conclusion":`...), conclusion...)
		}
		if pod.Finished {
			dst = append(dst, `,"finished":true`...)
		}
		if pod.Estimated {
			dst = append(dst, `,"estimated":true`...)
		}
		if pod.System {
			dst = append(dst, `,"system":true`...)
		}
		dst = appendNonEmpty(dst, `,"file":`, pod.File)
		if pod.Line != 0 {
			dst = strconv.AppendInt(append(dst, `,"line":`...), int64(pod.Line), 10)
		}
		dst = append(dst, '}')
	}
	return dst, nil
}

func appendString(dst []byte, prefix, value string) []byte {
	// The only error says that invalid UTF-8 was replaced, which is what we want.
	dst, _ = jsontext.AppendQuote(append(dst, prefix...), value)
	return dst
}

func appendNonEmpty(dst []byte, prefix, value string) []byte {
	if value == "" {
		return dst
	}
	return appendString(dst, prefix, value)
}

// resourcesCache keeps the JSON of the last list it saw, since the pods of one
// template are listed together and share one map.
type resourcesCache struct {
	list  corev1.ResourceList
	text  []byte
	names []corev1.ResourceName
}

func (c *resourcesCache) appendNonEmpty(dst []byte, prefix string, list corev1.ResourceList) []byte {
	if len(list) == 0 {
		return dst
	}
	if reflect.ValueOf(list).UnsafePointer() != reflect.ValueOf(c.list).UnsafePointer() {
		c.list = list
		c.text = c.text[:0]
		separator := "{"
		c.names = c.names[:0]
		for name := range list {
			c.names = append(c.names, name)
		}
		slices.Sort(c.names)
		for _, name := range c.names {
			c.text = appendString(c.text, separator, string(name))
			c.text = appendString(c.text, ":", quantity(list, name))
			separator = ","
		}
		c.text = append(c.text, '}')
	}
	return append(append(dst, prefix...), c.text...)
}
