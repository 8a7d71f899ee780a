package snapshot

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stowage/internal/object"
)

func TestAliases(t *testing.T) {
	// "bb" would be the first alias of two letters.
	k := anonymizer([]object.Object{{Value: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "bb"}}}}, nil)
	resource := func(name string) string { return string(k.resource(corev1.ResourceName(name))) }
	for _, test := range []struct{ got, want string }{
		{k.name("db-0"), "cb-0"},
		{k.name("data-db-0"), "bbbb-cb-0"},
		{k.name("ip-10-0-12-34"), "db-fb-0-gb-hb"},
		{k.name("123456789012.io/data:latest"), "cbbbb.jb/bbbb:latest"},
		{k.name("system-node-critical"), "system-node-critical"},
		{k.key("kubernetes.io/hostname"), "kubernetes.io/hostname"},
		{k.key("node-role.kubernetes.io/db"), "node-role.kubernetes.io/cb"},
		{resource("db.storageclass.storage.k8s.io/requests.storage"), "cb.storageclass.storage.k8s.io/requests.storage"},
		{resource("requests.db.io/gpu"), "requests.cb.jb/gpu"},
		{resource("count/deployments.apps"), "count/deployments.apps"},
		{resource("count/data.db.io"), "count/bbbb.cb.jb"},
		{resource("hugepages-2Mi"), "hugepages-2Mi"},
		{k.driver("ebs.csi.aws.com"), "ebs.csi.aws.com"},
		{k.driver("topolvm.io"), "local.dbbbb.jb"},
		{k.address("0.0.0.0"), "0.0.0.0"},
		{k.address("10.1.2.3"), "2001:db8::1:0"},
		{k.diagnosis("0/12 nodes are available: 2 Insufficient db.io/data, 10 node(s) had untolerated taint {db: data}."),
			"0/12 nodes are available: 2 Insufficient cb.jb/bbbb, 10 node(s) had untolerated taint {cb: bbbb}."},
	} {
		if test.got != test.want {
			t.Errorf("got %s, want %s", test.got, test.want)
		}
	}
}

func TestAliasesStayDistinctWhenShortOnesRunOut(t *testing.T) {
	k, seen := anonymizer(nil, nil), map[string]bool{}
	for i := range 36 * 36 {
		const digits = "0123456789abcdefghijklmnopqrstuvwxyz"
		seen[k.name(fmt.Sprintf("%c%c", digits[i/36], digits[i%36]))] = true
	}
	if len(seen) != 36*36 {
		t.Errorf("%d words got %d aliases", 36*36, len(seen))
	}
}
