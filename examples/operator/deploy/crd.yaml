apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sites.web.example.com
spec:
  group: web.example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: site-operator, name: site-operator, port: 443, path: /convert}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      schema:
        openAPIV3Schema:
          description: Site is a web server, with its Deployment and Service.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
              message: the name must be fit for a Service, with at most 63 lower-case letters, digits and hyphens
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [image, secretName]
              properties:
                image:
                  description: Image is a container image that serves HTTP on port 8080.
                  type: string
                  minLength: 1
                replicas:
                  description: Replicas is the number of pods.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 1
                secretName:
                  description: SecretName names the Secret that holds the pods' environment. They restart when it changes. It defaults to the Site's name.
                  type: string
                  minLength: 1
            status:
              type: object
              properties:
                conditions:
                  description: Conditions has one entry, Ready.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      schema:
        openAPIV3Schema:
          description: Site is a web server, with its Deployment and Service.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
              message: the name must be fit for a Service, with at most 63 lower-case letters, digits and hyphens
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [image, secret]
              properties:
                image:
                  description: Image is a container image that serves HTTP on port 8080.
                  type: string
                  minLength: 1
                size:
                  description: Size is the number of pods.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 1
                secret:
                  description: Secret names the Secret that holds the pods' environment. They restart when it changes. It defaults to the Site's name.
                  type: string
                  minLength: 1
            status:
              type: object
              properties:
                conditions:
                  description: Conditions has one entry, Ready.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
