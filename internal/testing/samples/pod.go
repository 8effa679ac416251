// Package samples makes realistic objects for Skiff's tests and benchmarks. The
// same arguments always give the same object.
package samples

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pod returns pod number i as a kubelet leaves it: one to three containers with
// env, probes and a token volume, and a full status. Pods of the same workload
// are replicas of each other; pass i for it to make them all different.
//
// It has no namespace, and none of the metadata that a server assigns. With
// managedFields, it is about 8 KB in protobuf.
func Pod(i, workload int) *corev1.Pod {
	own, shared := newDice(1, i), newDice(2, workload)
	app, hash := shared.word()+"-"+shared.word(), shared.hex(10)
	tokenVolume := "kube-api-access-" + own.hex(5)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:         fmt.Sprintf("%s-%s-%05x", app, hash, i),
			GenerateName: app + "-" + hash + "-",
			Labels: map[string]string{
				"app": app, "pod-template-hash": hash, "team": fmt.Sprint("team-", workload%20),
				"app.kubernetes.io/version": fmt.Sprintf("%d.%d.%d", shared.IntN(4), shared.IntN(30), shared.IntN(9)),
			},
			Annotations: map[string]string{"checksum/config": shared.hex(64), "prometheus.io/scrape": "true"},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, UID: shared.uid(),
				Controller: new(true), BlockOwnerDeletion: new(true),
			}},
		},
		Spec: corev1.PodSpec{
			NodeName: fmt.Sprintf("node-%d", i%331), ServiceAccountName: app,
			RestartPolicy: corev1.RestartPolicyAlways, DNSPolicy: corev1.DNSClusterFirst, SchedulerName: corev1.DefaultSchedulerName,
			TerminationGracePeriodSeconds: new(int64(30)), EnableServiceLinks: new(true),
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), FSGroup: new(int64(1000 + shared.IntN(1000)))},
			Volumes:         []corev1.Volume{{Name: tokenVolume, VolumeSource: tokenSource()}},
		},
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		})
	}
	for n := range 1 + workload%3 {
		pod.Spec.Containers = append(pod.Spec.Containers, container(shared, n, tokenVolume))
	}
	pod.Status = status(own, shared, pod)
	return pod
}

func tokenSource() corev1.VolumeSource {
	return corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{DefaultMode: new(int32(420)), Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
			Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}},
	}}}
}

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

func container(d dice, n int, tokenVolume string) corev1.Container {
	name, port := fmt.Sprint(d.word(), n), int32(8000+100*n+d.IntN(100))
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port), Scheme: "HTTP"}},
			InitialDelaySeconds: d.Int32N(30), TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
		}
	}
	amounts := func(scale int) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse(fmt.Sprint(scale*(50+10*d.IntN(15)), "m")),
			corev1.ResourceMemory: resource.MustParse(fmt.Sprint(scale*(64+16*d.IntN(12)), "Mi")),
		}
	}
	c := corev1.Container{
		Name: name, Image: fmt.Sprintf("%s/%s:%d.%d", d.word(), name, d.IntN(9), d.IntN(40)), ImagePullPolicy: corev1.PullIfNotPresent,
		Args:          []string{fmt.Sprint("--port=", port), "--" + d.word() + "=" + d.word()},
		Ports:         []corev1.ContainerPort{{Name: fmt.Sprint("http", n), ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		Resources:     corev1.ResourceRequirements{Requests: amounts(1), Limits: amounts(4)},
		LivenessProbe: probe("/healthz"), ReadinessProbe: probe("/readyz"),
		VolumeMounts:           []corev1.VolumeMount{{Name: tokenVolume, ReadOnly: true, MountPath: tokenPath}},
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		Env: []corev1.EnvVar{{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.name"},
		}}},
	}
	for k := range 2 + d.IntN(5) {
		c.Env = append(c.Env, corev1.EnvVar{Name: strings.ToUpper(fmt.Sprint(d.word(), "_", d.word(), k)), Value: d.word() + "." + d.hex(6)})
	}
	return c
}

func status(own, shared dice, pod *corev1.Pod) corev1.PodStatus {
	start := time.Date(2026, 1, 1, 0, 0, own.IntN(30*86400), 0, time.UTC)
	soon := func() metav1.Time {
		return metav1.NewTime(start.Add(time.Duration(own.IntN(20)) * time.Second).Local())
	}
	hostIP, podIP := fmt.Sprintf("10.0.%d.%d", own.IntN(8), 1+own.IntN(250)), fmt.Sprintf("10.%d.%d.%d", 64+own.IntN(8), own.IntN(250), 1+own.IntN(250))
	s := corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBurstable, StartTime: new(soon()),
		HostIP: hostIP, HostIPs: []corev1.HostIP{{IP: hostIP}}, PodIP: podIP, PodIPs: []corev1.PodIP{{IP: podIP}},
	}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		s.Conditions = append(s.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: soon()})
	}
	for _, c := range pod.Spec.Containers {
		s.ContainerStatuses = append(s.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Started: new(true), RestartCount: own.Int32N(2),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: soon()}},
			Image: c.Image, ImageID: c.Image + "@sha256:" + shared.hex(64), ContainerID: "containerd://" + own.hex(64),
			AllocatedResources: c.Resources.Requests.DeepCopy(), Resources: c.Resources.DeepCopy(),
			VolumeMounts: []corev1.VolumeMountStatus{{
				Name: c.VolumeMounts[0].Name, MountPath: tokenPath, ReadOnly: true, RecursiveReadOnly: new(corev1.RecursiveReadOnlyDisabled),
			}},
		})
	}
	return s
}

type dice struct{ *rand.Rand }

func newDice(stream uint64, seed int) dice { return dice{rand.New(rand.NewPCG(stream, uint64(seed)))} }

func (d dice) pick(n int, from string) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = from[d.IntN(len(from))]
	}
	return string(text)
}

func (d dice) hex(n int) string { return d.pick(n, "0123456789abcdef") }

func (d dice) word() (word string) {
	for range 2 + d.IntN(3) {
		word += d.pick(1, "bcdfghklmnprstvz") + d.pick(1, "aeiou")
	}
	return word
}

func (d dice) uid() types.UID {
	return types.UID(strings.Join([]string{d.hex(8), d.hex(4), d.hex(4), d.hex(4), d.hex(12)}, "-"))
}
