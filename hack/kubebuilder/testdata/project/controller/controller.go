package controller

import (
	"context"

	"github.com/kubeskiff/skiff/rest"

	v1 "example.com/project/api/v1"
	"example.com/project/api/v1alpha1"
)

// +kubebuilder:rbac:groups=cache.example.com,resources=redis,verbs=get

// Reconciler has a generated client where controller-gen looks at types.
type Reconciler struct {
	redis      v1.RedisClient
	topologies v1alpha1.TopologyClient
}

func (r Reconciler) Get(ctx context.Context, name string) (*v1.Redis, error) {
	redis, err := r.redis.Get(ctx, name, rest.GetOptions{})
	return redis.DeepCopy(), err
}
