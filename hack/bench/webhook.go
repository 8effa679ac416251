package main

import "github.com/kubeskiff/skiff/hack/bench/work"

// defaulting is the contest between two webhooks that default a pod so many times.
func defaulting(reviews int, data dataset) contest {
	return contest{
		name: "webhook defaults a pod", job: work.Job{Operations: reviews}, data: data, shown: cpu,
		entrant: "webhook/skiffhook", rival: "webhook/runtimehook",
	}
}
