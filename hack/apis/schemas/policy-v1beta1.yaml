# The fields of policy/v1beta1.
swagger: "2.0"
definitions:
  PodSecurityPolicy:
    x-kubernetes-group-version-kind: [{group: policy, version: v1beta1, kind: PodSecurityPolicy}]
    properties:
      metadata: {$ref: '#/definitions/meta.v1.ObjectMeta'}
      spec: {$ref: '#/definitions/PodSecurityPolicySpec', x-go-pointer: false}
  PodSecurityPolicySpec:
    required: [seLinux, runAsUser, supplementalGroups, fsGroup]
    properties:
      privileged: {type: boolean, x-go-pointer: false}
      defaultAddCapabilities: {items: {$ref: '#/definitions/io.k8s.api.core.v1.Capability'}}
      requiredDropCapabilities: {items: {$ref: '#/definitions/io.k8s.api.core.v1.Capability'}}
      allowedCapabilities: {items: {$ref: '#/definitions/io.k8s.api.core.v1.Capability'}}
      volumes: {items: {$ref: '#/definitions/FSType'}}
      hostNetwork: {type: boolean, x-go-pointer: false}
      hostPorts: {items: {$ref: '#/definitions/HostPortRange'}}
      hostPID: {type: boolean, x-go-pointer: false}
      hostIPC: {type: boolean, x-go-pointer: false}
      seLinux: {$ref: '#/definitions/SELinuxStrategyOptions'}
      runAsUser: {$ref: '#/definitions/RunAsUserStrategyOptions'}
      runAsGroup: {$ref: '#/definitions/RunAsGroupStrategyOptions'}
      supplementalGroups: {$ref: '#/definitions/SupplementalGroupsStrategyOptions'}
      fsGroup: {$ref: '#/definitions/FSGroupStrategyOptions'}
      readOnlyRootFilesystem: {type: boolean, x-go-pointer: false}
      defaultAllowPrivilegeEscalation: {type: boolean}
      allowPrivilegeEscalation: {type: boolean}
      allowedHostPaths: {items: {$ref: '#/definitions/AllowedHostPath'}}
      allowedFlexVolumes: {items: {$ref: '#/definitions/AllowedFlexVolume'}}
      allowedCSIDrivers: {items: {$ref: '#/definitions/AllowedCSIDriver'}}
      allowedUnsafeSysctls: {items: {type: string}}
      forbiddenSysctls: {items: {type: string}}
      allowedProcMountTypes: {items: {$ref: '#/definitions/io.k8s.api.core.v1.ProcMountType'}}
      runtimeClass: {$ref: '#/definitions/RuntimeClassStrategyOptions'}
  io.k8s.api.core.v1.Capability: {type: string}
  FSType:
    type: string
    enum: [azureFile, flocker, flexVolume, hostPath, emptyDir, gcePersistentDisk, awsElasticBlockStore, gitRepo, secret, nfs, iscsi, glusterfs, persistentVolumeClaim, rbd, cinder, cephFS, downwardAPI, fc, configMap, vsphereVolume, quobyte, azureDisk, photonPersistentDisk, storageos, projected, portworxVolume, scaleIO, csi, ephemeral, '*']
    x-enum-varnames: [AzureFile, Flocker, FlexVolume, HostPath, EmptyDir, GCEPersistentDisk, AWSElasticBlockStore, GitRepo, Secret, NFS, ISCSI, Glusterfs, PersistentVolumeClaim, RBD, Cinder, CephFS, DownwardAPI, FC, ConfigMap, VsphereVolume, Quobyte, AzureDisk, PhotonPersistentDisk, StorageOS, Projected, PortworxVolume, ScaleIO, CSI, Ephemeral, All]
  HostPortRange:
    required: [min, max]
    properties:
      min: {type: integer, format: int32}
      max: {type: integer, format: int32}
  SELinuxStrategyOptions:
    required: [rule]
    properties:
      rule: {$ref: '#/definitions/SELinuxStrategy'}
      seLinuxOptions: {$ref: '#/definitions/io.k8s.api.core.v1.SELinuxOptions'}
  SELinuxStrategy:
    type: string
    enum: [MustRunAs, RunAsAny]
    x-enum-varnames: [SELinuxStrategyMustRunAs, SELinuxStrategyRunAsAny]
  RunAsUserStrategyOptions:
    required: [rule]
    properties:
      rule: {$ref: '#/definitions/RunAsUserStrategy'}
      ranges: {items: {$ref: '#/definitions/IDRange'}}
  RunAsUserStrategy:
    type: string
    enum: [MustRunAs, MustRunAsNonRoot, RunAsAny]
    x-enum-varnames: [RunAsUserStrategyMustRunAs, RunAsUserStrategyMustRunAsNonRoot, RunAsUserStrategyRunAsAny]
  IDRange:
    required: [min, max]
    properties:
      min: {type: integer}
      max: {type: integer}
  RunAsGroupStrategyOptions:
    required: [rule]
    properties:
      rule: {$ref: '#/definitions/RunAsGroupStrategy'}
      ranges: {items: {$ref: '#/definitions/IDRange'}}
  RunAsGroupStrategy:
    type: string
    enum: [MayRunAs, MustRunAs, RunAsAny]
    x-enum-varnames: [RunAsGroupStrategyMayRunAs, RunAsGroupStrategyMustRunAs, RunAsGroupStrategyRunAsAny]
  SupplementalGroupsStrategyOptions:
    properties:
      rule: {$ref: '#/definitions/SupplementalGroupsStrategyType', x-go-pointer: false}
      ranges: {items: {$ref: '#/definitions/IDRange'}}
  SupplementalGroupsStrategyType:
    type: string
    enum: [MayRunAs, MustRunAs, RunAsAny]
    x-enum-varnames: [SupplementalGroupsStrategyMayRunAs, SupplementalGroupsStrategyMustRunAs, SupplementalGroupsStrategyRunAsAny]
  FSGroupStrategyOptions:
    properties:
      rule: {$ref: '#/definitions/FSGroupStrategyType', x-go-pointer: false}
      ranges: {items: {$ref: '#/definitions/IDRange'}}
  FSGroupStrategyType:
    type: string
    enum: [MayRunAs, MustRunAs, RunAsAny]
    x-enum-varnames: [FSGroupStrategyMayRunAs, FSGroupStrategyMustRunAs, FSGroupStrategyRunAsAny]
  AllowedHostPath:
    properties:
      pathPrefix: {type: string, x-go-pointer: false}
      readOnly: {type: boolean, x-go-pointer: false}
  AllowedFlexVolume:
    required: [driver]
    properties:
      driver: {type: string}
  AllowedCSIDriver:
    required: [name]
    properties:
      name: {type: string}
  io.k8s.api.core.v1.ProcMountType: {type: string}
  RuntimeClassStrategyOptions:
    required: [allowedRuntimeClassNames]
    properties:
      allowedRuntimeClassNames: {items: {type: string}}
      defaultRuntimeClassName: {type: string}
