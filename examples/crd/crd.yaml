apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ferries.harbor.example.com
spec:
  group: harbor.example.com
  names: {kind: Ferry, plural: ferries}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Ferry is a boat that sails one route.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [route]
              properties:
                route:
                  description: route names the ports in sailing order.
                  type: array
                  items: {type: string}
                cars:
                  description: cars is the room on the deck. Zero means foot passengers only.
                  type: integer
                  format: int32
                  default: 20
            status:
              type: object
              required: [phase]
              properties:
                phase:
                  type: string
                  enum: [Docked, Sailing]
                departedAt:
                  type: string
                  format: date-time
