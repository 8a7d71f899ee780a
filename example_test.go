package stowage_test

import (
	"context"
	"fmt"
	"log"

	"stowage"
)

func Example() {
	ctx := context.Background()
	cluster, err := stowage.Load(ctx, stowage.Input{Paths: []string{"examples/shop"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fits:", cluster.Plan().Fits())

	if err := cluster.Then(ctx, "delete node data-1"); err != nil {
		log.Fatal(err)
	}
	for _, pod := range cluster.Plan().Pods {
		if pod.Stuck() {
			fmt.Println(pod.Name, "is", pod.Status)
		}
	}
	// Output:
	// fits: true
	// postgres-0 is Pending
}
