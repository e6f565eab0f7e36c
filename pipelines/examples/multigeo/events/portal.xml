<?xml version="1.0" encoding="UTF-8"?>
<Events xmlns="event-logging:3" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:schemaLocation="event-logging:3 file://events.xsd" Version="1.0">
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:04:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc01.example.org</HostName><Port>51544</Port><Location><Country>AUS</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user01</Id></User>
    </EventSource>
    <EventDetail><TypeId>Logon</TypeId><Description>Signed in</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:08:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc02.example.org</HostName><Port>40210</Port><Location><Country>USA</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user02</Id></User>
    </EventSource>
    <EventDetail><TypeId>Logon</TypeId><Description>Signed in</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:12:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc03.example.org</HostName><Port>62001</Port><Location><Country>GBR</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user03</Id></User>
    </EventSource>
    <EventDetail><TypeId>Search</TypeId><Description>Searched for R&amp;D budgets</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:16:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc04.example.org</HostName><Port>51545</Port><Location><Country>aus</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user04</Id></User>
    </EventSource>
    <EventDetail><TypeId>View</TypeId><Description>Opened the Zürich report</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:20:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc05.example.org</HostName><Port>33870</Port><Location><Country>NZL</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user05</Id></User>
    </EventSource>
    <EventDetail><TypeId>Logon</TypeId><Description>Wrong password</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:24:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc06.example.org</HostName><Port>unknown</Port><Location><Country>GBR</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user06</Id></User>
    </EventSource>
    <EventDetail><TypeId>Export</TypeId><Description>Exported 120 rows</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:28:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc07.example.org</HostName><Port>8080</Port></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user07</Id></User>
    </EventSource>
    <EventDetail><TypeId>Poll</TypeId><Description>Health check</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:32:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc08.example.org</HostName><Port>51546</Port><Location><Country>AUS</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user08</Id></User>
    </EventSource>
    <EventDetail><TypeId>Print</TypeId><Description>Printed 2 pages</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:36:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc09.example.org</HostName><Port>45002</Port><Location><Country>AUSTRIA</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user09</Id></User>
    </EventSource>
    <EventDetail><TypeId>View</TypeId><Description>Opened the price list</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:40:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc10.example.org</HostName><Port>62002</Port><Location><Country>GBR</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user10</Id></User>
    </EventSource>
    <EventDetail><TypeId>Logoff</TypeId><Description>Signed out</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:44:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc11.example.org</HostName><Port>39114</Port><Location><Country>CAN</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user11</Id></User>
    </EventSource>
    <EventDetail><TypeId>Search</TypeId><Description>Searched for invoices</Description></EventDetail>
  </Event>
  <Event>
    <EventTime><TimeCreated>2026-03-01T09:48:00.000Z</TimeCreated></EventTime>
    <EventSource>
      <Client><HostName>pc12.example.org</HostName><Port>51547</Port><Location><Country>AUS</Country></Location></Client>
      <Server><HostName>portal.example.org</HostName><Location><Country>GBR</Country></Location></Server>
      <User><Id>user12</Id></User>
    </EventSource>
    <EventDetail><TypeId>Logoff</TypeId><Description>Signed out</Description></EventDetail>
  </Event>
</Events>
