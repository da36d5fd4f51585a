"""The pictures: a module for each scene, over one diagram and one palette."""
