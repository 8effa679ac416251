package main

func Example() {
	main()
	// Output:
	// ADDED puffin sails [Oban Mull] with 20 cars
	// MODIFIED puffin is Sailing
	// ferries in the cache: 1
}
