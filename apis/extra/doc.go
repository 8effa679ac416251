// Package extra keeps the members of a JSON object that a struct's fields
// cannot hold. Types that skiffgen generates use it where a schema preserves
// unknown fields beside declared ones, or lets an optional field be null.
package extra
