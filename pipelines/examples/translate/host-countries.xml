<?xml version="1.0" encoding="UTF-8"?>
<referenceData xmlns="reference-data:2" version="2.0.1">
  <reference><map>HOST_TO_COUNTRY</map><key>perth-01.example.org</key><value>AUS</value></reference>
  <reference><map>HOST_TO_COUNTRY</map><key>hobart-02.example.org</key><value>AUS</value></reference>
  <reference><map>HOST_TO_COUNTRY</map><key>leeds-01.example.org</key><value>GBR</value></reference>
  <reference><map>HOST_TO_COUNTRY</map><key>cardiff-03.example.org</key><value>GBR</value></reference>
  <reference><map>HOST_TO_COUNTRY</map><key>lyon-01.example.org</key><value>FRA</value></reference>
</referenceData>
