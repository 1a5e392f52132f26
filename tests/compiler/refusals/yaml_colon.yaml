version: 1
server:
  name：商店
  language: zh
