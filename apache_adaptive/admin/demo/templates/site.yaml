# The demo site. Each section is a folder, and each of its entries is a page: title, then text.
stargazing:
  title: Stargazing
  about: Guides to the night sky, from a first look at the Moon to photographing galaxies.
  pages:
    - [Choosing a first telescope, "A wide mirror on a steady mount shows more of the night sky than any amount of magnification."]
    - [Craters of the Moon, "Point a telescope along the line between day and night, where long shadows show the craters best."]
    - [Finding the planets, "Planets keep to one band of the sky and, unlike the stars, hardly twinkle."]
    - [The rings of Saturn, "A small telescope shows the rings of the planet, and on a still night the gap between them."]
    - [Meteor showers through the year, "No telescope is needed: only a dark sky, a warm coat and an hour after midnight."]
    - [Reading a star chart, "Hold the chart overhead, turn it to face north, and hop from bright stars to faint ones."]
    - [Photographing the Milky Way, "A tripod and a twenty-second exposure record more stars than the eye can see in the night sky."]
    - [Galaxies with binoculars, "Andromeda is the farthest thing in the sky that can be seen without a telescope."]
baking:
  title: Baking
  about: Guides to bread and pastry, with the reason behind each step of the recipe.
  pages:
    - [Raising a sourdough starter, "Flour, water and a week of patience give a culture that will raise bread for years."]
    - [An everyday loaf, "Four ingredients and a slow, cool rise make bread with an open crumb and a thin crust."]
    - [Kneading and folding, "A wet dough needs a few folds each hour, and a stiff dough ten minutes of work."]
    - [Shaping a baguette, "A tight skin on the dough lets the bread rise upwards in the oven and not outwards."]
    - [Steam and a good crust, "Steam in the oven keeps the dough soft while the bread is still growing."]
    - [Dark rye bread, "Rye flour has little gluten, so the dough is stirred, poured into a tin and baked slowly."]
    - [Flaky pastry, "Cold butter in thin sheets turns to steam in the oven and lifts each layer of dough."]
    - [Which flour to buy, "Strong flour suits bread and soft flour suits cake; the protein on the bag tells which is which."]
cycling:
  title: Cycling
  about: Guides to keeping a bicycle on the road, and to riding it further.
  pages:
    - [Mending a puncture, "Find the thorn in the tyre before the new tube goes in, or the ride will be a short one."]
    - [Adjusting the brakes, "The pads of a bicycle brake should meet the rim of the wheel squarely and together."]
    - [Cleaning the chain, "A clean chain makes a bicycle quiet, and its gears last three times as long."]
    - [Setting up the gears, "A quarter turn of the cable adjuster cures most bicycle gears that skip on a ride."]
    - [Finding your saddle height, "With a heel on the lower pedal of the bicycle, the leg should be just straight."]
    - [Truing a wheel, "Tighten each spoke a little at a time, and spin the bicycle wheel after every change."]
    - [Riding through winter, "Mudguards, two lights and softer tyres make a bicycle ride in the dark months pleasant."]
    - [Packing for a tour, "Keep the weight low on the bicycle, and carry a spare tube, a pump and a chain tool."]
gardening:
  title: Gardening
  about: Guides to growing vegetables and fruit in a small garden.
  pages:
    - [Making compost, "Mix green and brown waste, keep the heap damp, and the garden soil is fed for nothing."]
    - [Sowing seeds indoors, "Seeds need warmth to sprout, and the young plants then need all the light they can get."]
    - [Tomatoes in pots, "Give each plant a deep pot of rich soil, a cane, and the same amount of water every day."]
    - [Building a raised bed, "Soil in a raised bed warms early, so plants in the garden start weeks ahead."]
    - [Pruning an apple tree, "Prune in winter to open the middle of the tree, so that the garden gets more fruit."]
    - [Herbs on a windowsill, "Basil, mint and chives are plants that grow from seed with no garden at all."]
    - [Watering in a dry summer, "Soak the soil once a week, and plants send their roots deep into the garden."]
    - [Living with slugs, "Protect young plants with grit, and let the frogs in the garden do the rest."]
birds:
  title: Birdwatching
  about: Guides to finding birds and putting names to them.
  pages:
    - [Ten common birds, "Learn the size and shape of these birds first, and compare every stranger with them."]
    - [Learning birdsong, "Start before spring, when few birds sing, and add one song each week."]
    - [Putting up a nest box, "Birds choose a nest that faces away from the sun and is out of reach of cats."]
    - [Feeding birds in winter, "Fat and sunflower hearts help small birds through a frost; wash the feeder weekly."]
    - [Waders on the estuary, "Arrive two hours before high tide, and the water brings the flock of birds to you."]
    - [Owls at dusk, "These birds hunt along rough grass on silent wings, and are heard more often than seen."]
    - [The autumn migration, "After an east wind, tired birds rest on the coast before the flock flies south."]
    - [Keeping a field notebook, "Sketch the wings, the bill and the tail while the birds are still in view."]
