// Package migration has one controller, written with client-go and with Skiff,
// for docs/migration.md. It keeps a Secret with the same name and data beside
// each labelled ConfigMap. One test holds both to the same behaviour.
package migration
