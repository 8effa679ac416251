package v1

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
type Redis struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   RedisSpec   `json:"spec"`
	Status RedisStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
type RedisList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Redis `json:"items"`
}

type RedisSpec struct {
	Affinity         *corev1.Affinity                  `json:"affinity,omitempty"`
	Backup           *batchv1.JobSpec                  `json:"backup,omitempty"`
	Claim            *corev1.PersistentVolumeClaimSpec `json:"claim,omitempty"`
	Env              []corev1.EnvVar                   `json:"env,omitempty"`
	EnvFrom          []corev1.EnvFromSource            `json:"envFrom,omitempty"`
	Health           *corev1.Probe                     `json:"health,omitempty"`
	HostAliases      []corev1.HostAlias                `json:"hostAliases,omitempty"`
	ImagePullSecrets []corev1.LocalObjectReference     `json:"imagePullSecrets,omitempty"`
	Lifecycle        *corev1.Lifecycle                 `json:"lifecycle,omitempty"`
	Metrics          []autoscalingv2.MetricSpec        `json:"metrics,omitempty"`
	Mounts           []corev1.VolumeMount              `json:"mounts,omitempty"`
	Owner            *corev1.ObjectReference           `json:"owner,omitempty"`
	PasswordSecret   *corev1.SecretKeySelector         `json:"passwordSecret,omitempty"`
	Peers            []networkingv1.NetworkPolicyPeer  `json:"peers,omitempty"`
	PodSecurity      *corev1.PodSecurityContext        `json:"podSecurity,omitempty"`
	Ports            []corev1.ContainerPort            `json:"ports,omitempty"`
	Resources        *corev1.ResourceRequirements      `json:"resources,omitempty"`
	Rules            []rbacv1.PolicyRule               `json:"rules,omitempty"`
	Security         *corev1.SecurityContext           `json:"security,omitempty"`
	Selector         *metav1.LabelSelector             `json:"selector,omitempty"`
	Service          *corev1.ServiceSpec               `json:"service,omitempty"`
	Sidecars         []corev1.Container                `json:"sidecars,omitempty"`
	Spread           []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	Storage          *corev1.VolumeSource              `json:"storage,omitempty"`
	Strategy         *appsv1.DeploymentStrategy        `json:"strategy,omitempty"`
	Template         *corev1.PodTemplateSpec           `json:"template,omitempty"`
	Tolerations      []corev1.Toleration               `json:"tolerations,omitempty"`
	Volumes          []corev1.Volume                   `json:"volumes,omitempty"`
	VolumeClaims     []corev1.PersistentVolumeClaim    `json:"volumeClaims,omitempty"`
	DataSource       *corev1.TypedLocalObjectReference `json:"dataSource,omitempty"`
	SecretRef        *corev1.SecretReference           `json:"secretRef,omitempty"`
}

type RedisStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=shardmaps,scope=Cluster
// +kubebuilder:storageversion
type Topology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// +kubebuilder:object:root=true
type Index struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}
