version: 1
server:
	name: shop
