package codec

import (
	"fmt"
	"reflect"
)

// checkType tries the least that any client needs of a type: that a name in
// JSON arrives where the type's methods look for it.
func checkType(t reflect.Type) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Go type %s cannot hold API objects; embed TypeMeta and ObjectMeta by value: %v", t, cause)
		}
	}()
	obj := reflect.New(t).Interface().(Object)
	if err := UnmarshalJSON([]byte(`{"metadata":{"name":"a"}}`), obj); err != nil {
		return fmt.Errorf("the Go type %s cannot be decoded: %w", t, err)
	}
	if obj.GetName() != "a" {
		return fmt.Errorf("the Go type %s does not read an object's metadata; give its ObjectMeta the tag `json:\"metadata\"`", t)
	}
	return nil
}
