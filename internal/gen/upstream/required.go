package upstream

// markedRequired lists the strings, lists and maps that have omitempty and a
// +required marker. Markers are comments, which reflection cannot see, so a
// test holds this list equal to the source of k8s.io/api.
var markedRequired = []string{
	"admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec.PolicyName",
	"admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec.ValidationActions",
	"authenticationv1.TokenReviewSpec.Token",
	"corev1.ContainerRestartRule.Action",
	"corev1.ContainerRestartRuleOnExitCodes.Operator",
	"corev1.ImageVolumeStatus.ImageRef",
	"corev1.PodCertificateProjection.KeyType",
	"corev1.PodCertificateProjection.SignerName",
	"flowcontrolv1.FlowSchemaCondition.Type",
	"flowcontrolv1.PriorityLevelConfigurationCondition.Type",
	"networkingv1.ParentReference.Name",
	"networkingv1.ParentReference.Resource",
	"resourcev1.CounterSet.Counters",
	"resourcev1.DeviceCounterConsumption.Counters",
}
