# ruff: noqa: PT009, PT027
import unittest

from pourover.recipes import pours, water_for


class RecipeTests(unittest.TestCase):
    def test_a_regular_cup_is_one_to_sixteen(self):
        self.assertEqual(water_for(15), 240)

    def test_a_strong_cup_takes_less_water(self):
        self.assertLess(water_for(15, "strong"), water_for(15))

    def test_the_bloom_is_twice_the_dose(self):
        self.assertEqual(pours(20)[0], 40)

    def test_the_last_pour_uses_up_the_water(self):
        self.assertEqual(pours(22, "mild")[-1], water_for(22, "mild"))

    def test_there_is_no_recipe_without_coffee(self):
        with self.assertRaises(ValueError):
            water_for(0)
